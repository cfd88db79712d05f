-- Queries that weir and PostgreSQL must answer alike, names and all. language.py has their tables.
-- Each ends a line with a semicolon. Rows are compared in order if the query ends in "/* ordered */".

SELECT 1, 'a', NULL, true, 2147483648, -2147483648, 1.50, 1e3, 99999999999999999999;
SELECT id, t.n, n + 1, abs(n), n::text, 1::int8, CASE WHEN n > 1 THEN 1 END, CASE WHEN n > 1 THEN 1 ELSE id END, coalesce(n, 0), nullif(n, 1), (ARRAY[n])[1], ARRAY[n], (SELECT max(m) FROM u), (SELECT * FROM (SELECT 1 AS one) o), EXISTS (SELECT) FROM t;
SELECT *, u.*, t.* FROM t, u WHERE t.id = u.id;
TABLE t;
SELECT * FROM t AS x (a, b) WHERE a < 3;
SELECT int8(n), text(id), '{}'::int[], ARRAY[]::text[], ARRAY['1', '2']::int[], (ARRAY[1, 2, 3])[2:], (ARRAY[1, 2, 3])[:n] FROM t;
SELECT (interval '2' day)::text, (interval '1 2' day TO hour)::text, (interval '1:30' minute TO second)::text, (interval '1-2' year TO month)::text, (interval '1 day 2:03:04' hour)::text, (interval '1.5' second)::text, (interval '-3' month)::text;

-- Comparisons
SELECT id, n BETWEEN SYMMETRIC 3 AND 1, n NOT BETWEEN 1 AND 2, n NOT IN (1, NULL), (n > 1) IS UNKNOWN, (n > 1) IS NOT FALSE, n IS NOT DISTINCT FROM NULL FROM t;
SELECT t.id, u.id, (n, s) = (m, r), (n, s) <> (m, r), (n, s) < (m, r), (n, s) >= (m, r), (n, s) IS DISTINCT FROM (m, r), (n, m) IS NULL, (n, m) IS NOT NULL FROM t, u;
SELECT id, (n, s) IN ((1, 'a'), (2, NULL)), (n, s) = (SELECT m, r FROM u WHERE u.id = t.id), ROW (n, id) BETWEEN (1, 2) AND (2, 9) FROM t;
SELECT id, CASE s WHEN 'a' THEN 1 WHEN NULL THEN 2 ELSE 3 END, s LIKE 'a%' ESCAPE '!', s NOT ILIKE 'A', s SIMILAR TO '(a|b)', s LIKE ANY (ARRAY['a', 'c']), n <> ALL ('{1,2}') FROM t;

-- Joins
SELECT * FROM t NATURAL JOIN u;
SELECT * FROM t FULL JOIN u USING (id);
SELECT id, t.id, u.id, j.id FROM t RIGHT JOIN u USING (id) AS j;
SELECT * FROM t x (id, k) FULL JOIN u y (id, k) USING (k, id) LEFT JOIN t USING (id);
SELECT j.* FROM (t JOIN u ON n = m) AS j (a);
SELECT * FROM t CROSS JOIN u NATURAL LEFT JOIN (SELECT 1 AS m) one;
SELECT * FROM t LEFT JOIN (u JOIN t t2 ON t2.id = u.id) ON t.n = u.m;
SELECT * FROM t JOIN u ON u.id = (SELECT min(id) FROM u WHERE m = t.n);
SELECT * FROM t LEFT JOIN u ON m = n AND EXISTS (SELECT FROM t x WHERE x.id = u.id + t.id);
SELECT * FROM t RIGHT JOIN u ON m = n AND t.id IN (SELECT id FROM u y WHERE y.id <> u.id);
SELECT * FROM t FULL JOIN u ON m = n AND t.id + u.id > (SELECT avg(id) + 1 FROM t);
SELECT * FROM t, LATERAL (SELECT n + m AS total FROM u WHERE u.id <= t.id) x;
SELECT * FROM t, u JOIN LATERAL (SELECT t.n + u.m AS total) x ON total > 2;
SELECT * FROM t LEFT JOIN LATERAL (VALUES (n), (id), (7)) v (x) ON x > 2;
SELECT * FROM t LEFT JOIN LATERAL (SELECT * FROM u WHERE m >= n ORDER BY m, id LIMIT 2 OFFSET 1) x ON true;

-- Functions in FROM, and sets
SELECT t.id, g, g.g FROM t, generate_series(1, n) g;
SELECT * FROM t LEFT JOIN generate_series(2, n) WITH ORDINALITY ON true;
SELECT * FROM unnest(ARRAY[1, 2, 3], ARRAY['a']) WITH ORDINALITY AS x (a, b);
SELECT * FROM ROWS FROM (generate_series(1, 2), unnest(ARRAY[7, 8, 9]));
SELECT e, e.value, x.* FROM jsonb_array_elements('[1, "a"]') e, jsonb_each_text('{"k": 1}') x;
SELECT * FROM t, upper(s) big RIGHT JOIN generate_series(1, 2) g ON g = 1;
SELECT id, generate_series(1, n), generate_series(1, generate_series(1, 2)) + 10 FROM t;
SELECT unnest(ARRAY[n, id]) AS x, count(*) FROM t GROUP BY 1;
SELECT s, generate_series(1, count(*)) FROM t GROUP BY s ORDER BY 2 DESC, 1 LIMIT 3 /* ordered */;

-- Subqueries
SELECT id, n IN (SELECT m FROM u), n NOT IN (SELECT m FROM u WHERE m > 1), n = ANY (SELECT m FROM u WHERE false), n <> ALL (SELECT m FROM u WHERE u.id < t.id) FROM t;
SELECT id, n > ANY (SELECT m FROM u), n <= ALL (SELECT m FROM u WHERE u.id > t.id), n = ALL (SELECT m FROM u WHERE u.id = t.id), s LIKE ALL (SELECT r FROM u WHERE u.id <= t.id) FROM t;
SELECT id, (n, s) IN (SELECT m, r FROM u), (n, s) NOT IN (SELECT m, r FROM u WHERE id < 3), NULL IN (SELECT m FROM u), '1' IN (SELECT m FROM u) FROM t;
SELECT id FROM t WHERE (n, s) IN (SELECT m, r FROM u) OR NOT EXISTS (SELECT FROM u WHERE m = n);
SELECT id FROM t WHERE n NOT IN (SELECT m FROM u WHERE u.id = t.id) AND id > ANY (SELECT m FROM u);
SELECT id, (SELECT 1 FROM u WHERE u.id = t.id), (SELECT n), (SELECT (SELECT t.n + u.m) FROM u WHERE u.id = 1) FROM t;
SELECT id, ARRAY(SELECT r FROM u WHERE m >= n ORDER BY id DESC) FROM t;
SELECT id, (WITH c AS (SELECT m + n AS x FROM u) SELECT (SELECT count(*) FROM c d WHERE d.x < c.x) FROM c ORDER BY x LIMIT 1 OFFSET 2) FROM t;
SELECT id, (SELECT count(*) FROM (SELECT n UNION SELECT m FROM u) x) FROM t;
SELECT s, (SELECT count(*) FROM u WHERE r = s), (SELECT min(id) FROM u WHERE m > max(n) - 2) FROM t GROUP BY s;
SELECT (SELECT sum(n)), (SELECT count(t.id) + count(*) FROM u) FROM t;
SELECT sum((SELECT max(m) FROM u WHERE u.id <= t.id)) FROM t HAVING count(*) > (SELECT count(*) - 5 FROM u);
SELECT (SELECT min(r) FROM u WHERE m = n), count(*) FROM t GROUP BY 1;
WITH a (x) AS (SELECT id, n FROM t), t AS (SELECT x + 1 AS x FROM a) SELECT * FROM t JOIN a USING (x);

-- Grouping
SELECT n % 2 AS odd, (n % 2) + 1, count(*) FROM t GROUP BY odd;
SELECT -n AS n, count(*) FROM t GROUP BY n HAVING n > 1;
SELECT t.n + 1, 'x', count(*) FROM t GROUP BY n + 1, 2;
SELECT 1 FROM t HAVING true;
SELECT count(*), max(s) FROM t WHERE false GROUP BY ();
SELECT k.id, name, count(n) FROM k LEFT JOIN t ON n = k.id GROUP BY k.id;
SELECT n, s, grouping(n, s), count(*) FROM t GROUP BY CUBE (n, s);
SELECT n, s, id % 2, count(*) FROM t GROUP BY DISTINCT ROLLUP ((n, s), id % 2), GROUPING SETS (n, ());
SELECT n, count(*) FROM t WHERE false GROUP BY GROUPING SETS (n, (), ());
SELECT sum(6 / (n - 1)) FILTER (WHERE n <> 1), count(DISTINCT (n, s)), string_agg(DISTINCT s, ',' ORDER BY s DESC), array_agg(n ORDER BY id), mode() WITHIN GROUP (ORDER BY n DESC), count(NULL) FROM t;

-- Windows
SELECT id, sum(n) OVER (w ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE CURRENT ROW), count(*) OVER w, rank() OVER v FROM t WINDOW w AS (PARTITION BY s), v AS (w ORDER BY n DESC);
SELECT id, lag(s, 2, '-') OVER w, lead(n) OVER w, nth_value(id, 2) OVER w, ntile(4) OVER w FROM t WINDOW w AS (ORDER BY id);
SELECT id, count(*) OVER (ORDER BY n RANGE 1 PRECEDING), sum(id) FILTER (WHERE s = 'a') OVER (ORDER BY n GROUPS BETWEEN CURRENT ROW AND 1 FOLLOWING) FROM t;
SELECT s, sum(count(*)) OVER (ORDER BY s) FROM t GROUP BY s ORDER BY rank() OVER (ORDER BY max(id) DESC) /* ordered */;

-- The order of a subquery, a set function or VALUES carries on
SELECT array_agg(id), string_agg(s, '') FROM (SELECT id, s FROM t ORDER BY n DESC, id) x WHERE id > 1;
WITH x AS (SELECT id FROM t ORDER BY -id) SELECT id, row_number() OVER () FROM x LIMIT 2 /* ordered */;
SELECT DISTINCT ON (s) id FROM (SELECT * FROM t ORDER BY s, id DESC) x;
SELECT id, array_agg(e) FROM t, unnest(ARRAY[9, n, 0]) e GROUP BY id;
SELECT ARRAY(SELECT unnest(ARRAY[9, n, 0])), (SELECT string_agg(e, '') FROM unnest(ARRAY['z', s]) e) FROM t;
SELECT * FROM (VALUES (3), (1), (2)) v (x), generate_series(x, 1, -1) LIMIT 5 /* ordered */;

-- Set operations, order and limits
SELECT NULL, '2' UNION ALL SELECT 1, 2.5 UNION ALL SELECT n, id FROM t;
SELECT n FROM t INTERSECT ALL SELECT m FROM u;
SELECT n, s FROM t EXCEPT SELECT m, r FROM u ORDER BY s NULLS FIRST, 1 DESC /* ordered */;
(SELECT n FROM t ORDER BY id LIMIT 4) EXCEPT ALL (SELECT 1 UNION SELECT 3);
VALUES (1, 'b'), (2.5, NULL), ((SELECT max(n) FROM t), 'a') ORDER BY -column1 /* ordered */;
SELECT s AS n FROM t ORDER BY n DESC NULLS LAST, t.n, -id /* ordered */;
SELECT DISTINCT n + 1 FROM t ORDER BY n + 1 LIMIT ALL OFFSET 1 /* ordered */;
SELECT DISTINCT ON (n % 2) id FROM t ORDER BY n % 2, id DESC /* ordered */;
SELECT n FROM t ORDER BY n OFFSET 1 FETCH FIRST 2 ROWS WITH TIES;
SELECT id FROM t ORDER BY id USING > LIMIT 1 + 1 OFFSET NULL /* ordered */;

-- A correlated condition guards the next one from an error
SELECT (SELECT count(*) FROM (VALUES (1, 0), (2, 5)) b (k, x) WHERE b.k = a.k AND 10 / x > 1) FROM (VALUES (2), (3)) a (k);
