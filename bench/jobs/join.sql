CREATE TABLE clicks (click_id bigint, user_id bigint, campaign bigint, ts timestamptz)
  WITH (path = 'clicks.csv', time = 'ts', time_unit = 'ms', max_delay = '5s');
CREATE TABLE conversions (conversion_id bigint, user_id bigint, amount bigint, ts timestamptz)
  WITH (path = 'conversions.csv', time = 'ts', time_unit = 'ms', max_delay = '5s');
CREATE MATERIALIZED VIEW touches WITH (path = 'out', format = 'csv') AS
SELECT v.conversion_id, c.click_id, v.user_id, c.campaign, v.amount
FROM conversions v JOIN clicks c ON c.user_id = v.user_id AND c.ts BETWEEN v.ts - interval '30 minutes' AND v.ts;
