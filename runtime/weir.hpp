#pragma once

// All of weir's C++ API, included as <weir/weir.hpp>. What this header reaches is what is
// installed.

#include <weir/runtime/cluster/worker.hpp>
#include <weir/runtime/frontends/cpp/callbacks.hpp>
#include <weir/runtime/frontends/cpp/files.hpp>
#include <weir/runtime/frontends/cpp/graph.hpp>
#include <weir/runtime/frontends/cpp/groups.hpp>
#include <weir/runtime/frontends/cpp/input.hpp>
#include <weir/runtime/frontends/cpp/interval_join.hpp>
#include <weir/runtime/frontends/cpp/mirror.hpp>
#include <weir/runtime/frontends/cpp/process.hpp>
#include <weir/runtime/frontends/cpp/running_job.hpp>
#include <weir/runtime/frontends/cpp/stream_table_join.hpp>
#include <weir/runtime/frontends/cpp/table_join.hpp>
#include <weir/runtime/frontends/cpp/temporal_join.hpp>
#include <weir/runtime/frontends/cpp/window.hpp>
#include <weir/runtime/frontends/cpp/window_join.hpp>
#include <weir/runtime/frontends/topology/topology.hpp>
