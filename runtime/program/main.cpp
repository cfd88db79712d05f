#include <weir/runtime/command/program.hpp>

int main(int argc, char** argv) {
  weir::optional_readers readers;
  weir::add_sql_readers(readers);
#if WEIR_WITH_KAFKA
  weir::add_kafka_readers(readers);
#endif
#if WEIR_WITH_POSTGRES
  weir::add_postgres_readers(readers);
#endif
#if WEIR_WITH_S3
  weir::add_s3_readers(readers);
#endif
  return weir::run_weir(argc, argv, readers);
}
