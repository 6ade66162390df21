-- Sends the bytes of a file, and ends wrk's output with one line of JSON, since its own report rounds the figures.
-- Arguments: the file, and how many answers its bytes get.

function init(arguments)
  local file = assert(io.open(arguments[1], "rb"))
  local bytes = file:read("*a")
  file:close()

  -- wrk calls this once to count the requests, which an echo's bytes are not. Then it goes, since with it there, Lua
  -- would be on the path of every request.
  request = function()
    request = nil
    wrk.request = function() return bytes end
    return string.rep(wrk.format(), tonumber(arguments[2]))
  end
end

function done(summary)
  local errors = summary.errors
  print(string.format(
    '{"requests": %d, "bytes": %d, "duration_us": %d, ' ..
    '"errors": {"connect": %d, "read": %d, "write": %d, "status": %d, "timeout": %d}}',
    summary.requests, summary.bytes, summary.duration,
    errors.connect, errors.read, errors.write, errors.status, errors.timeout))
end
