CREATE TABLE clicks ("user" text, ad text, at timestamptz) WITH (path='clicks.csv', time='at', max_delay='5s');
CREATE TABLE sales (id bigint, "user" text, currency text, amount numeric, at timestamptz) WITH (path='sales.csv', time='at', max_delay='1m');
CREATE TABLE rates (currency text PRIMARY KEY, rate numeric, at timestamptz) WITH (path='rates.csv', time='at', max_delay='1m', deleted='gone');
CREATE MATERIALIZED VIEW hourly WITH (path='out/hourly', format='csv') AS
  SELECT c.ad, date_trunc('hour', s.at) AS hour, sum(s.amount) AS total
  FROM sales s JOIN clicks c ON c."user" = s."user" AND c.at BETWEEN s.at - interval '30 minutes' AND s.at
  GROUP BY 1, 2;
CREATE MATERIALIZED VIEW revenue WITH (path='out/revenue', format='csv') AS
  SELECT s."user", sum(s.amount * r.rate) AS total FROM sales s JOIN rates r USING (currency)
  GROUP BY 1 ORDER BY 2 DESC LIMIT 3;
