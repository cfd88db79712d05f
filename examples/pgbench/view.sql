-- Follows either direct.sql or debezium.sql.
SET checkpoint.every = '200ms';

CREATE MATERIALIZED VIEW balances WITH (postgres.url = '${TARGET_URL}', postgres.table = 'balances', postgres.key = 'bid') AS
SELECT b.bid, b.bbalance AS branch, t.total AS tellers, a.total AS accounts, a.overdrawn
FROM pgbench_branches b
JOIN (SELECT bid, sum(tbalance) AS total FROM pgbench_tellers GROUP BY bid) t ON t.bid = b.bid
JOIN (SELECT bid, sum(abalance) AS total, count(*) FILTER (WHERE abalance < 0) AS overdrawn
      FROM pgbench_accounts GROUP BY bid) a ON a.bid = b.bid;
