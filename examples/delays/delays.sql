-- How fog delays flights: each day and airport, in clear hours and in others.

-- The file is in the order in which the flights really left, so their scheduled times jump about.
CREATE TABLE departures (origin text, scheduled timestamptz, delay_min int)
  WITH (path = 'data/departures.csv', time = 'scheduled', max_delay = '3h', null = 'NA');

CREATE TABLE weather (origin text, observed timestamptz, visibility_mi numeric)
  WITH (path = 'data/weather.csv', time = 'observed', max_delay = '0s', null = 'NA');

-- The last observation before each flight. This runs as a temporal join.
CREATE VIEW flights AS
  SELECT d.*, w.visibility_mi < 3 AS foggy
  FROM departures d JOIN LATERAL (
    SELECT visibility_mi FROM weather w
    WHERE w.origin = d.origin AND w.observed <= d.scheduled
    ORDER BY w.observed DESC LIMIT 1) w ON true;

-- Grouping by the day of the event time makes a window: each row is written once, when its day is over.
CREATE MATERIALIZED VIEW delays WITH (path = 'out/delays', format = 'csv') AS
  SELECT date_trunc('day', scheduled) AS day, origin, foggy,
         count(*) AS flights,
         count(*) FILTER (WHERE delay_min IS NULL) AS cancelled,
         round(avg(delay_min), 1) AS mean_delay
  FROM flights
  GROUP BY 1, 2, 3;
