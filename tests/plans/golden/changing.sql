CREATE TABLE sales (id bigint, "user" text, currency text, amount numeric, at timestamptz)
  WITH (path = 'sales.csv', time = 'at', max_delay = '5s');
CREATE TABLE rates (currency text PRIMARY KEY, rate numeric, at timestamptz)
  WITH (path = 'rates.csv', time = 'at', max_delay = '5s', deleted = 'gone');

CREATE MATERIALIZED VIEW at_the_time WITH (path = 'at_the_time.csv') AS
  SELECT id, amount * rate AS usd FROM sales s JOIN LATERAL (
    SELECT rate, deleted FROM versions(rates) r WHERE r.currency = s.currency AND r.at <= s.at ORDER BY r.at DESC LIMIT 1) r
  ON NOT deleted;

CREATE MATERIALIZED VIEW best WITH (path = 'best.csv') AS
  SELECT "user", sum(amount * rate) AS usd FROM sales JOIN rates USING (currency) GROUP BY 1 ORDER BY 2 DESC LIMIT 10;

CREATE MATERIALIZED VIEW unusual WITH (path = 'unusual.csv') AS
  SELECT id, currency NOT IN (SELECT currency FROM rates) AS unknown FROM sales a
  WHERE amount > (SELECT 2 * avg(amount) FROM sales b WHERE b.user = a.user);
