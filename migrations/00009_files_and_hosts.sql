-- +goose Up

-- (store)

-- (end of store)

-- (files)

-- (end of files)

-- (sweeps)

-- (end of sweeps)

-- (hosts)

-- (end of hosts)

-- (runs)

-- (end of runs)

-- (logs)

-- (end of logs)
SELECT 1;

-- +goose Down

-- (logs)

-- (end of logs)

-- (runs)

-- (end of runs)

-- (hosts)

-- (end of hosts)

-- (sweeps)

-- (end of sweeps)

-- (files)

-- (end of files)

-- (store)

-- (end of store)
