#pragma once

// Kafka topics, included as <weir/kafka.hpp>. Link weir::kafka.

#include <weir/runtime/frontends/cpp/kafka/kafka.hpp>
#include <weir/weir.hpp>
