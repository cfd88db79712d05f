CREATE TABLE clicks ("user" text, ad text, at timestamptz) WITH (path = 'clicks.csv', time = 'at', max_delay = '5s');
CREATE TABLE sales (id bigint, "user" text, currency text, amount numeric, at timestamptz)
  WITH (path = 'sales.csv', time = 'at', max_delay = '5s');
CREATE TABLE ads (ad text, owner text) WITH (path = 'ads.csv');

CREATE MATERIALIZED VIEW earned WITH (path = 'earned.csv') AS
  SELECT owner, date_trunc('hour', s.at) AS hour, sum(amount) AS total
  FROM ads, sales s, clicks c
  WHERE c.ad = ads.ad AND c.user = s.user AND c.at BETWEEN s.at - interval '30 min' AND s.at
  GROUP BY 1, 2;

CREATE MATERIALIZED VIEW unprompted WITH (path = 'unprompted.csv') AS
  SELECT id FROM sales s
  WHERE NOT EXISTS (SELECT FROM clicks c WHERE c.user = s.user AND c.at BETWEEN s.at - interval '1 h' AND s.at);

CREATE MATERIALIZED VIEW visits WITH (path = 'visits.csv') AS
  SELECT "user", window_start, count(*) FROM session(clicks, at, interval '10 min', "user") GROUP BY 1, 2, window_end;

CREATE MATERIALIZED VIEW spent WITH (path = 'spent.csv') AS
  SELECT id, sum(amount) OVER (PARTITION BY "user" ORDER BY at) FROM sales;
