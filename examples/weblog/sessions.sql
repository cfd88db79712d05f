-- Visits to a site, from a web server's log in the combined format. The log here is made up.

-- A line's fields are apart by spaces, so the time is `[10/Mar/2024:08:00:01`, and its offset follows.
CREATE TABLE log (address text, identity text, login text, at timestamptz, zone text,
                  request text, status int, bytes bigint, referrer text, agent text)
  WITH (path = 'access.log', format = 'csv', delimiter = ' ', escape = '\', header = false, null = '-',
        time = 'at', time_format = '[%d/%b/%Y:%H:%M:%S', max_delay = '1m');

CREATE VIEW pages AS
  SELECT address, agent, at, split_part(split_part(request, ' ', 2), '?', 1) AS page
  FROM log
  WHERE request LIKE 'GET %' AND status = 200 AND request !~ '\.(css|js|png)[ ?]' AND agent NOT ILIKE '%bot%';

-- A visit ends after half an hour without a page.
CREATE MATERIALIZED VIEW visits WITH (path = 'out/visits', format = 'csv') AS
  SELECT address, window_start AS began,
         extract(epoch FROM max(at) - min(at))::int AS seconds,
         count(*) AS pages,
         string_agg(page, ' ' ORDER BY at, page) AS route,
         bool_or(page = '/checkout') AS bought
  FROM session(pages, at, interval '30 min', address, agent)
  GROUP BY address, agent, window_start, window_end;
