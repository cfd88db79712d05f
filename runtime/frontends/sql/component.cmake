# SQL is a component of its own, so that other programs need not link PostgreSQL's parser.
find_library(WEIR_pg_query_LIBRARY pg_query REQUIRED)
find_library(WEIR_utf8proc_LIBRARY utf8proc REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS runtime/frontends/sql/*.cpp runtime/frontends/cpp/sql/*.cpp)
add_library(weir_sql STATIC ${sources})
weir_compile(weir_sql)
# libpg_query exports an xxHash of its own, so ours must come first.
target_link_libraries(weir_sql
  PUBLIC weir::weir
  PRIVATE fmt::fmt ${WEIR_xxhash_LIBRARY} ${WEIR_pg_query_LIBRARY} ${WEIR_utf8proc_LIBRARY})
weir_component(sql weir_sql runtime/sql.hpp)
target_link_libraries(weir PRIVATE weir_sql)
