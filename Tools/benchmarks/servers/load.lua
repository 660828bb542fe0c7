-- wrk's script. It sends the requests of a file at random, and checks each response.
-- Its arguments are the file, which wrk_load.py writes, and a seed. Each thread must have one
-- connection, so that a response belongs to the thread's last request.

local threads, exchanges, current = {}, {}, nil
wrong_count = 0

function setup(thread)
    table.insert(threads, thread)
    thread:set("thread_index", #threads)
end

function init(arguments)
    local file = assert(io.open(arguments[1], "rb"))
    while file:read(0) do
        local request_size, status, body_size = file:read("*l"):match("(%d+) (%d+) (%d+)")
        local text = file:read(request_size + body_size)
        table.insert(exchanges, {
            request = text:sub(1, request_size),
            status = tonumber(status),
            body = text:sub(request_size + 1),
        })
    end
    file:close()
    math.randomseed(1000 * arguments[2] + thread_index)
end

function request()
    current = exchanges[math.random(#exchanges)]
    return current.request
end

function response(status, headers, body)
    if status ~= current.status or body ~= current.body then
        wrong_count = wrong_count + 1
    end
end

function done(summary, latency)
    local wrong_total, errors = 0, summary.errors
    for _, thread in ipairs(threads) do
        wrong_total = wrong_total + thread:get("wrong_count")
    end
    print(summary.requests, summary.duration, latency:percentile(99), wrong_total,
          errors.connect + errors.read + errors.write + errors.timeout)
end
