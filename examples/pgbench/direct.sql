-- The tables of pgbench, straight from PostgreSQL. Their columns and keys come from its catalog.
CREATE TABLE pgbench_accounts () WITH (postgres.url = '${SOURCE_URL}', postgres.table = 'pgbench_accounts');
CREATE TABLE pgbench_tellers () WITH (postgres.url = '${SOURCE_URL}', postgres.table = 'pgbench_tellers');
CREATE TABLE pgbench_branches () WITH (postgres.url = '${SOURCE_URL}', postgres.table = 'pgbench_branches');
