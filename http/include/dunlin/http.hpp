// The HTTP server. JSON is in <dunlin/http/json.hpp>, so that only those who use it compile it.
#pragma once

#include <dunlin/http/headers.hpp>
#include <dunlin/http/query.hpp>
#include <dunlin/http/request.hpp>
#include <dunlin/http/response.hpp>
#include <dunlin/http/router.hpp>
#include <dunlin/http/serve.hpp>
#include <dunlin/net.hpp>
