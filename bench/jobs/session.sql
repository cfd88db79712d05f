CREATE TABLE clicks (user_id bigint, ts timestamptz)
  WITH (path = 'clicks.csv', time = 'ts', time_unit = 'ms', max_delay = '5s');

CREATE MATERIALIZED VIEW visits WITH (path = 'out', format = 'csv') AS
  SELECT user_id, (extract(epoch FROM window_start) * 1000)::bigint AS window_start, count(*) AS n
  FROM session(clicks, ts, interval '10 minutes', user_id)
  GROUP BY user_id, window_start;
