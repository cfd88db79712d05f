-- The same tables, from the topics that Debezium writes.
CREATE TABLE pgbench_accounts (aid int PRIMARY KEY, bid int, abalance int) WITH (
  kafka.brokers = '${BROKERS}', kafka.topic = '${PREFIX}.public.pgbench_accounts', format = 'debezium', max_delay = '1s');
CREATE TABLE pgbench_tellers (tid int PRIMARY KEY, bid int, tbalance int) WITH (
  kafka.brokers = '${BROKERS}', kafka.topic = '${PREFIX}.public.pgbench_tellers', format = 'debezium', max_delay = '1s');
CREATE TABLE pgbench_branches (bid int PRIMARY KEY, bbalance int) WITH (
  kafka.brokers = '${BROKERS}', kafka.topic = '${PREFIX}.public.pgbench_branches', format = 'debezium', max_delay = '1s');
