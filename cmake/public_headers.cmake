# Lists the headers that users can reach, and fails if one of them is internal.
# As a script: cmake -Dsource_dir=DIR -Ddeclared=HEADER,HEADER... -P public_headers.cmake

# Outside runtime/frontends/cpp, what the graph API and the connector interfaces are made of.
set(weir_shared_headers
  actors/contracts/context.hpp
  runtime/connectors/embedded/callback_sinks.hpp
  runtime/connectors/files/file_options.hpp
  actors/contracts/sink.hpp
  actors/contracts/source.hpp
  actors/status/job_status.hpp
  actors/operators/joins/join_kind.hpp
  actors/operators/process/process_scope.hpp
  actors/operators/windows/aggregation.hpp
  actors/operators/windows/trigger.hpp
  actors/operators/windows/window_kinds.hpp
  actors/topology/components.hpp
  runtime/cluster/cluster_options.hpp
  runtime/cluster/worker.hpp
  runtime/execution/run_options.hpp
  runtime/frontends/topology/contexts.hpp
  runtime/frontends/topology/topology.hpp
  runtime/frontends/topology/tuple_stream.hpp
  runtime/frontends/topology/tuples.hpp
  runtime/frontends/topology/typed_components.hpp
  serialization/base/bytes.hpp
  serialization/base/error.hpp
  serialization/base/time.hpp
  serialization/rows/batch.hpp
  serialization/rows/row.hpp
  serialization/rows/schema.hpp
  serialization/text/row_format.hpp
  serialization/text/time_text.hpp
  serialization/types/data_type.hpp)

string(REPLACE "," ";" declared "${declared}")
set(pending ${declared})
set(weir_public_headers "")
while(pending)
  list(POP_FRONT pending header)
  list(FIND weir_public_headers ${header} seen)
  if(seen GREATER -1)
    continue()
  endif()
  list(APPEND weir_public_headers ${header})

  file(STRINGS ${source_dir}/${header} includes REGEX "^ *# *include")
  foreach(line ${includes})
    string(REGEX REPLACE "^[^<\"]*.([^>\"]*).*" "\\1" name "${line}")
    if(name MATCHES "^weir/(.*)")
      string(REGEX REPLACE "^[^/]+$" "runtime/\\0" name ${CMAKE_MATCH_1})
      if(NOT name MATCHES "^runtime/frontends/cpp/" AND NOT ";${declared};${weir_shared_headers};" MATCHES ";${name};")
        message(FATAL_ERROR "The public header ${header} includes the internal ${name}. Move that "
                            "use into a .cpp file, or name the header in weir_component().")
      endif()
      list(APPEND pending ${name})
    elseif(NOT name MATCHES "^([a-z_]+|boost/.*)$" AND NOT header MATCHES "^runtime/frontends/cpp/caf.hpp$")
      message(FATAL_ERROR "The public header ${header} includes ${name}, which users need not have.")
    endif()
  endforeach()
endwhile()
