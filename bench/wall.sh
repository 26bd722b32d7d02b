#!/bin/bash
# How true and how dear --wall is, for an ordinary user: against times that a program measures itself,
# with very many context switches, with very many threads, and against PostgreSQL's own account.
#
# usage: wall.sh BUILD_FOLDER
set -euo pipefail

build=$(realpath "$1")
perftap=$build/perftap
rounds=${ROUNDS:-3}
folder=$(mktemp -d)
cd "$folder"
chmod 777 .
cp "$build"/bench/workloads/{waits,waits_O0,brief,pingpong,sleepers} .
export TIMEFORMAT='%3R %3U %3S' LC_ALL=C
as_user=()
((EUID != 0)) || as_user=(setpriv --reuid 65534 --regid 65534 --clear-groups
    --inh-caps +dac_read_search --ambient-caps +dac_read_search)
server=
trap '[[ -z $server ]] || { kill -QUIT "$server" && wait "$server"; } || true; rm -rf "$folder"' EXIT

record() {
    "${as_user[@]}" "$perftap" record "$@" 2>log
}

fold() {
    "${as_user[@]}" "$perftap" export "$@" 2>/dev/null
}

median() {
    sort -g | awk '{ values[NR] = $1 } END { print values[int((NR + 1) / 2)] }'
}

# An ordinary user gets no stack for time in the kernel, which is nearly all the CPU time of the
# last function and of the short sleeps. So that has a row of its own.
compare_waits() {
    record --wall -- "./$1" >own
    fold --thread-name "$1" >folded
    awk -v program="$1" 'NR == FNR {
            in_kernel = $1 == "compute" ? 0 : $3
            own[$1] = $2 - in_kernel; own_kernel += in_kernel; names[++count] = $1; all += $2
            next
        }
        { for (name in own) if (index($0, ";" name ";") || index($0, ";" name " ")) got[name] += $NF / 1e6 }
        /not sampled: in the kernel/ { kernel += $NF / 1e6 }
        /^[^;]*;\[(runnable|blocked)/ { unplaced += $NF / 1e6 }
        { total += $NF / 1e6 }
        function row(name, truth, found) {
            printf "  %-9s %-28s %7.3f s %7.3f s %+6.1f%%\n", program, name, truth, found, 100 * (found / truth - 1)
        }
        END {
            for (i = 1; i < count; i++) row(names[i], own[names[i]], got[names[i]])
            row("in the kernel", own_kernel, kernel)
            printf "  %-9s %-38s %7.3f s\n", program, "waiting at no known place", unplaced
            row("all", all, total)
        }' own folded
}

compare_brief() {
    record -- ./brief >own
    fold --weight cpu | awk -v own="$(<own)" '/^request;/ { brief += $NF / 1e6 } { all += $NF / 1e6 }
        END {
            split(own, truth)
            format = "  %-9s %-28s %7.3f s %7.3f s %+6.1f%%\n"
            printf format, "brief", "CPU time of brief threads", truth[1], brief, 100 * (brief / truth[1] - 1)
            printf format, "brief", "all CPU time", truth[2], all, 100 * (all / truth[2] - 1)
        }'
}

# usage: run NAME WORKLOAD OPTION...
# Adds to NAME.runs the workload's wall time, and the recorder's CPU time in percent of that.
run() {
    local name=$1 workload=$2
    shift 2
    { time record "$@" -- bash -c "{ time $workload >/dev/null; } 2>inner"; } 2>outer
    paste inner outer | awk '{ print $1, 100 * ($5 + $6 - $2 - $3) / $1 }' >>"$name.runs"
}

column() {
    cut -d ' ' -f "$2" "$1.runs" | median
}

compare_pingpong() {
    local cpu
    cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
    for ((round = 0; round < rounds; round++)); do
        run plain "taskset -c $cpu ./pingpong"
        run wall "taskset -c $cpu ./pingpong" --wall
    done
    printf 'pingpong on one CPU: %.2fx the time under a plain record, in %d KiB, %s\n' \
        "$(jq -n "$(column wall 1) / $(column plain 1)")" $(($(stat -c %s perf.data) / 1024)) \
        "$(grep -o '[0-9,]* lost' log)"
}

compare_sleepers() {
    for ((round = 0; round < rounds; round++)); do
        run asleep './sleepers 1000 5'
        run asleep_wall './sleepers 1000 5' --wall
    done
    printf '1,000 sleeping threads and one busy, for 5 s: the recorder takes %.1f%% of a CPU, and %.1f%% without --wall\n' \
        "$(column asleep_wall 2)" "$(column asleep 2)"
}

sql() {
    "$bin/psql" -XAtq -c "$1"
}

# The independent measure is PostgreSQL's: what pg_stat_activity says, 200 times a second.
compare_postgresql() {
    local bins=(/usr/lib/postgresql/*/bin) clients=6 pids bench own
    bin=${bins[-1]}
    export PGHOST=127.0.0.1 PGPORT=$((20000 + RANDOM % 10000)) PGUSER=bench PGDATABASE=postgres
    export PGPASSWORD=$SRANDOM$SRANDOM
    echo "$PGPASSWORD" >password
    "${as_user[@]}" "$bin/initdb" -D data -U bench -A scram-sha-256 --pwfile password --no-sync >/dev/null
    "${as_user[@]}" "$bin/postgres" -D data -h "$PGHOST" -k '' -c fsync=off 2>server.log &
    server=$!
    until "$bin/pg_isready" -q; do kill -0 "$server" && sleep 0.1 || return; done
    sql 'create table account (balance int); insert into account values (0)'
    printf '%s\n' 'select pg_sleep(0.004);' 'begin;' 'update account set balance = balance + 1;' \
        'select pg_sleep(0.002);' 'commit;' >hold.sql
    "$bin/pgbench" -n -c "$clients" -T 8 -f hold.sql >/dev/null 2>&1 &
    bench=$!
    sleep 1.5
    pids=$(sql "select string_agg(pid::text, ',') from pg_stat_activity where application_name = 'pgbench'")
    sql "do \$\$ declare locked int := 0; seen int := 0; until timestamptz := now() + '5 s'; begin
        while clock_timestamp() < until loop
            perform pg_stat_clear_snapshot(), pg_sleep(0.002 + random() * 0.004);
            select locked + count(*) filter (where wait_event_type = 'Lock'), seen + count(*)
                into locked, seen from pg_stat_activity where application_name = 'pgbench';
        end loop; raise notice '%', 100.0 * locked / seen; end \$\$" 2>own &
    own=$!
    record --wall -p "$server" --descendants --duration 5
    wait "$own" "$bench"
    fold -p "$pids" | awk -v own="$(cut -d ' ' -f 3 own)" '/;ProcSleep;/ { locked += $NF } { all += $NF }
        END { printf "PostgreSQL with six clients of one row: the lock has %.1f%% of their time, and %.1f%% by pg_stat_activity\n",
              100 * locked / all, own }'
}

printf '  %-38s %9s %9s\n' "" "its own" perftap
compare_waits waits
compare_waits waits_O0
compare_brief
compare_pingpong
compare_sleepers
compare_postgresql
