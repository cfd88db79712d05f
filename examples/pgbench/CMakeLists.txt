# It needs its servers, so `./dev test --systems pgbench` runs it.
