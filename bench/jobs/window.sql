CREATE TABLE clicks (campaign bigint, ts timestamptz)
  WITH (path = 'clicks.csv', time = 'ts', time_unit = 'ms', max_delay = '5s');

CREATE MATERIALIZED VIEW counts WITH (path = 'out', format = 'csv') AS
  SELECT campaign, (extract(epoch FROM window_start) * 1000)::bigint AS window_start, count(*) AS n
  FROM hop(clicks, ts, interval '10 seconds', interval '60 seconds')
  GROUP BY campaign, window_start;
