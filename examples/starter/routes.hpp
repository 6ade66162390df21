#pragma once

#include <dunlin/http.hpp>

dunlin::http::Router make_routes();
