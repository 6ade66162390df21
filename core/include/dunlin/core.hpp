/// @file
/// Includes everything that does not touch the network: goroutines, contexts, results, channels, locks and files.
#pragma once

/// @namespace dunlin
/// Goroutines, contexts, results, channels and locks. Start with `dunlin::run` and `dunlin::go`.

#include <dunlin/core/after_func.hpp>
#include <dunlin/core/blocking.hpp>
#include <dunlin/core/chan.hpp>
#include <dunlin/core/context.hpp>
#include <dunlin/core/defer.hpp>
#include <dunlin/core/err_group.hpp>
#include <dunlin/core/error.hpp>
#include <dunlin/core/file.hpp>
#include <dunlin/core/future.hpp>
#include <dunlin/core/go.hpp>
#include <dunlin/core/io.hpp>
#include <dunlin/core/local.hpp>
#include <dunlin/core/log.hpp>
#include <dunlin/core/memory_share.hpp>
#include <dunlin/core/metrics.hpp>
#include <dunlin/core/mutex.hpp>
#include <dunlin/core/pacing.hpp>
#include <dunlin/core/priority.hpp>
#include <dunlin/core/random.hpp>
#include <dunlin/core/result.hpp>
#include <dunlin/core/run.hpp>
#include <dunlin/core/secret.hpp>
#include <dunlin/core/select.hpp>
#include <dunlin/core/semaphore.hpp>
#include <dunlin/core/signals.hpp>
#include <dunlin/core/stats.hpp>
#include <dunlin/core/time.hpp>
#include <dunlin/core/trace.hpp>
#include <dunlin/core/utf8.hpp>
#include <dunlin/core/wait_group.hpp>
#include <dunlin/core/worker_pool.hpp>
