// The routes that look inside the program's processes: the page's figures, the dump, and the profiles.
#pragma once

#include <dunlin/http/router.hpp>

#include <boost/json/array.hpp>

namespace dunlin::http::detail {

/// `actions` are the labels of the page's buttons.
void add_probes(http::Router& routes, const boost::json::array& actions);

}  // namespace dunlin::http::detail
