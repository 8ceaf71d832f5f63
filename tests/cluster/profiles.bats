#!/usr/bin/env bats
# Profiles by job and rank, on request and of the whole run, and what is made of them.
# shellcheck disable=SC2016,SC2030,SC2031 # jobs expand their own variables, and `stall` sets `job`
# shellcheck source=tests/cluster/evidence.bash
source "$BATS_TEST_DIRNAME/evidence.bash"
# shellcheck source=tests/browser.bash
source "$BATS_TEST_DIRNAME/../browser.bash"

@test "two jobs at once never share a sample, and a variable off the list appears nowhere" {
    policy <<<$'[profile]\nenvironment = PROJECT, OMP_*'
    export PROJECT=water OMP_PLACES=cores TOKEN=sesame-4711
    first=$(submit -w n1 --prebench-profile=always "timeout 60 $STUCK spin 1 & $GATE; kill %1")
    second=$(PROJECT=ice submit -w n1 --prebench-profile=always "timeout 60 $STUCK other & $GATE; kill %1")
    await_start "$first"
    await_start "$second"
    contains "$(as prebench profile "$first" --for=1s --folded)" spin_here
    await eval "folded $second | grep spin_elsewhere"
    await eval "folded $first | grep spin_here"
    as touch go
    await_record "$first"
    await_record "$second"
    refute grep spin_elsewhere <<<"$(folded "$first"; as prebench profile "$first" --occasion=request --folded)"
    refute grep spin_here <<<"$(folded "$second")"
    same "$(stored "$first" '.groups[].labels | [.[]] | join(" ")' --where=process=stuck \
        --by=job,step,rank,node,user,group,env.PROJECT,env.OMP_PLACES,env.TOKEN)" "$first batch  n1 user1 user1 water cores "
    same "$(prebench profile --json --where='state=cpu,process=stu*|x' --by=env.PROJECT |
        jq -r '[.groups[] | "\(.labels["env.PROJECT"]) \(.functions[0].function)"] | sort | join(", ")')" \
        'ice spin_elsewhere, water spin_here'
    refute grep -r sesame-4711 "$LAB"/{store,state,alerts,watchdogd-*.log}
}

@test "only the owner and root can have a job profiled, and off means that nothing samples it" {
    job=$(submit --prebench-stall=1s --prebench-profile=off "$STUCK mutex")
    await alerted "$job" stalled/act/flag
    run -1 as prebench report "$job" --folded
    AS=user2 run -1 as prebench profile "$job"
    contains "$output" "no job $job of yours"
    contains "$(prebench profile "$job" --for=0.5s)" 'waiting for a lock in pthread_mutex_lock'
    policy <<<$'[profile]\nsampler = off'
    run -1 as prebench profile "$job"
    contains "$output" "the site's policy allows no profiles"
}

# The profilers of a node's daemon.
samplers() {
    pgrep -P "$(<"$LAB/watchdogd-$1.pid")" -f 'prebench-profiler sample'
}

is_unsampled() {
    ! samplers "$1"
}

# collector_maps NODE FILE
collector_maps() {
    grep -qs "$2" "/proc/$(pgrep -P "$(samplers "$1")")/maps"
}

@test "a whole run's profile lets go of a step's files, and ends when an admin says so" {
    as cp "$STUCK" passing
    job=$(submit -N2 --prebench-profile=always "srun -N1 -n1 -w n2 bash -c './passing mutex & $GATE; kill %1'; sleep 600")
    await collector_maps n2 passing
    as touch go
    await eval '! collector_maps n2 passing'
    samplers n2
    samplers n1
    printf '[profile]\nsampler = off\n' >>"$PREBENCH_CONF"
    kill -HUP "$(<"$LAB/watchdogd-n1.pid")" "$(<"$LAB/watchdogd-n2.pid")"
    await is_unsampled n1
    await is_unsampled n2
    sed -i '$d' "$PREBENCH_CONF"
    kill -HUP "$(<"$LAB/watchdogd-n1.pid")"
    await samplers n1
    prebench off
    await is_unsampled n1
}

@test "an action is not explained by the profile of a stall that the job got over" {
    job=$(submit --prebench-stall=1s "echo begun; $GATE; $STUCK mutex")
    await alerted "$job" stalled/act/flag
    as touch go
    await eval "jq -r 'select(.level == \"act\").diagnosis' $LAB/alerts | grep pthread_mutex_lock"
}

@test "a new daemon does not profile a job that has got over its warning" {
    GRACE=1h policy </dev/null
    job=$(submit --prebench-stall=2s "echo begun; $GATE; $RUNAWAY")
    await grep -q 'prebench: diagnosis' "slurm-$job.out"
    as touch go
    await reports "$job" 'last.outlook.level == "none"'
    GRACE=1h policy </dev/null
    # The second request is read after the new daemon's first look, when a profile for the warning would begin.
    as prebench profile "$job" --for=0.2s
    as prebench profile "$job" --for=0.2s
    (($(find "$LAB/store" -name "*.$job-0.incident.*" | wc -l) <= $(report "$job" 'last.events | length')))
}

anonymous_kib() {
    awk '/^RssAnon/ {print $2}' "/proc/$1/status"
}

has_perf_events() {
    [[ $(find "/proc/$1/fd" -lname '*perf_event*') ]]
}

# exceeds NUMBER COMMAND...
exceeds() {
    (($("${@:2}") > $1))
}

@test "a profiler whose collector is stuck still stops sampling when the daemon ends" {
    job=$(submit -w n1 --prebench-profile=always "for i in {1..100}; do sleep 600 & done; $STUCK spin 1000000")
    await collector_maps n1 stuck
    sampler=$(samplers n1)
    collector=$(pgrep -P "$sampler")
    REPAIR="kill -CONT $collector"
    kill -STOP "$collector"
    before=$(anonymous_kib "$sampler")
    # Its backlog has 8 MiB, of which it may have used a part already.
    await exceeds $((before + 6000)) anonymous_kib "$sampler"
    has_perf_events "$sampler"
    stop_daemon n1
    await refute has_perf_events "$sampler"
}

# cpu_ticks PID
cpu_ticks() {
    cut -d ' ' -f 14 "/proc/$1/stat"
}

@test "perf events lose no samples between two drains, nor while the collector is held up" {
    needs_real_speed
    policy <<<$'[profile]\nsampler = perf'
    job=$(submit -w n1 --prebench-profile=always "$STUCK spin 1000000 & $GATE; kill \$!")
    await collector_maps n1 stuck
    collector=$(pgrep -P "$(samplers n1)")
    spinner=$(pgrep -x stuck)
    REPAIR="eval kill -CONT $collector || true"
    kill -STOP "$collector"
    await exceeds $(($(cpu_ticks "$spinner") + 300)) cpu_ticks "$spinner"
    kill -CONT "$collector"
    as touch go
    await_record "$job"
    same "$(stored "$job" '.parts[0].sampler')" perf
    stored "$job" '[.parts[0].lost, (.groups | map(.cpu_s) | add)]'
    same "$(stored "$job" '.parts[0].lost <= 2 and (.groups | map(.cpu_s) | add) > 2.5')" true
}

@test "a profiler that never finishes does not hold up the action" {
    program=$(dirname "$(command -v prebench)")/..
    cp -r "$program" "$LAB/broken"
    gcc -x c -o "$LAB/broken/libexec/prebench/prebench-profiler" - <<<'int pause(void); int main(void) { return pause(); }'
    DAEMON_PATH=$LAB/broken/sbin:$PATH policy </dev/null
    stall "$STUCK spin 1000000"
    same "$(diagnosis "$job")" 'unknown: unknown: no profile could be taken: the profiler did not finish in time'
    same "$(alerts "$job")" 'stalled/act/cancel stalled/warn/none'
}

@test "an incident on two nodes gathers both, and names the rank that differs" {
    needs_real_speed
    STALL=3s stall -N2 -n4 -O --prebench-profile=always "srun -m block $STUCK odd 3"
    contains "$(diagnosis "$job")" 'waiting for a lock in pthread_mutex_lock, called from lock_twice'
    contains "$(diagnosis "$job")" '(3 of 4 ranks); rank 3 on n2 differs: computing in spin_elsewhere, called from solve'
    for occasion in incident always; do
        await eval "[[ \$(stored $job '.parts | length' --occasion=$occasion) == 2 ]]"
        same "$(stored "$job" '[.groups[].labels | [.[]] | join(" ")] | sort | join(", ")' --occasion=$occasion \
            --where=process=stuck --by=rank,step,node)" '0 0 n1, 1 0 n1, 2 0 n2, 3 0 n2'
    done
}

@test "a rank that never reaches a barrier is named" {
    mpicc.openmpi -O2 -x c -o "$LAB/barrier" - <<'C'
#include <mpi.h>
#include <stdio.h>
__attribute__((noipa)) void astray(volatile int *rank) { while (*rank) {} }
int main(void)
{
    int rank;
    MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank) puts("step 1"), fflush(0), astray(&rank);
    return !MPI_Barrier(MPI_COMM_WORLD);
}
C
    job=$(submit -n2 --prebench=on "mpirun --oversubscribe --bind-to none -np 2 $LAB/barrier")
    await_start "$job"
    [[ $(as prebench profile "$job" --for=$((EMULATED ? 20 : 2))s) =~ waiting\ for\ another\ rank\ in\ MPI_Barrier,\ called\ from\ main.*rank\ 1\ on\ n.\ differs:\ computing\ in\ astray ]]
}

# Debian strips NWChem itself, so the names are those of its libraries.
@test "a two-rank NWChem run shows named functions under whole stacks" {
    printf '%s\n' 'geometry; O 0 0 0; H 0 1.1 0.5; H 0 -0.6 0.7; end' 'basis; * library cc-pvtz; end' 'task dft optimize' >water.nw
    job=$(submit -n2 --prebench-profile=always 'nice mpirun --oversubscribe --mca mpi_yield_when_idle 1 -np 2 nwchem water.nw')
    for rank in 0 1; do
        await eval "as prebench profile $job --stored --folded --where=rank=$rank,state=cpu |
            grep -E '__libc_start_main;[^ ]*(;nwchem[.a-z]*\\+0x[0-9a-f]+){4}.*;(P?MPI_[A-Z]|dgemm)'"
    done
}

@test "a profile opens in go tool pprof, and reaches an OTLP receiver that was down at first" {
    policy <<<$'[profile]\notlp = http://127.0.0.1:4318/v1development/profiles\nenvironment = PROJECT\n[alerts]\nretry_after = 0.2s'
    PROJECT=water stall "$STUCK spin 1"
    same "$(alerts "$job")" 'stalled/act/cancel stalled/warn/none'
    python3 - <<'PYTHON'
import http.server
class Receiver(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        open("body.json", "wb").write(self.rfile.read(int(self.headers["Content-Length"])))
        open("request", "w").write(self.path + " " + self.headers["Content-Type"])
        self.send_response(200)
        self.end_headers()
server = http.server.HTTPServer(("127.0.0.1", 4318), Receiver)
server.timeout = 90
server.handle_request()
PYTHON
    same "$(cat request)" '/v1development/profiles application/json'
    contains "$(jq -r '.dictionary as $d | .resourceProfiles[]
        | (.resource.attributes | map({(.key): .value.stringValue}) | add) as $labels
        | .scopeProfiles[].profiles[] | $d.stringTable[.sampleType.typeStrindex] as $type | .samples[]
        | [$d.stackTable[.stackIndex].locationIndices[] | $d.functionTable[$d.locationTable[.].lines[0].functionIndex]
            | $d.stringTable[.nameStrindex]]
        | "\($labels["slurm.job.id"]) \($labels["process.environment_variable.PROJECT"]) \($type) \(join(";"))"' body.json)" \
        "$job water samples spin_here;inlined_step;with_large_frame;solve;main"
    as prebench profile "$job" --pprof=profile.pb.gz
    pprof=(go tool pprof)
    [[ ! -x $PREFIX/bin/pprof ]] || pprof=(pprof)
    [[ $(HOME=$PWD "${pprof[@]}" -top -sample_index=cpu -tagfocus=env.PROJECT=water profile.pb.gz) =~ 9[0-9.]+%[^$'\n']*spin_here|100%[^$'\n']*spin_here ]]
}

@test "the page shows an optimisation that hung, zooms, and keeps the job's text as text" {
    evil='<img src=x onerror=alert(1)>'
    objcopy --redefine-sym "solve=$evil"$'\e[2J' "$STUCK" "$LAB/evil"
    good=$(submit --prebench-workload=page 'fake-gaussian converge 3 12 0.1')
    await_record "$good"
    STALL=2s stall -J "$evil" --prebench-workload=page --prebench-expect=1h \
        "fake-gaussian crash 3 7 0.2 | grep --line-buffered -v Error; echo '</pre><script>alert(2)</script>'; $LAB/evil spin 1"
    refute grep $'\e' <<<"$(folded "$job"; as prebench profile "$job" --json; as prebench report "$job")"
    as prebench report "$job" --html=page.html
    # The test's own click comes under the page's nonce.
    sed -i 's|^</script>|[...document.querySelectorAll("button")].find(b => b.textContent == "spin_here").click();</script>|' page.html
    dom=$(browse page.html)
    for part in '(stalled): no progress' 'computing in spin_here' Progress 'Convergence of the' 'Resource use' 'the whole node' \
        'class="cpu' Calibration 'Where it computed' 'Where it waited' 'box zoomed' '&lt;img src=x' '&lt;script&gt;alert(2)'; do
        contains "$dom" "$part"
    done
    same "$(inspect page.html <<'JS'
const graph = document.querySelector('.flame'), count = selector => graph.querySelectorAll(selector).length;
const search = Object.assign(graph.previousElementSibling, {value: 'SPIN_h'});
search.dispatchEvent(new Event('input'));
const top = graph.querySelector('button');
top.focus();
for (const key of ['Escape', 'ArrowDown']) top.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true}));
return [count('[tabindex="0"]'), count('.zoomed'), graph.querySelector('.found.diagnosed').textContent,
  document.activeElement === graph.querySelectorAll('button')[1]];
JS
    )" '[1,0,"spin_here",true]'
    refute grep -E '>[^"]*<img|<script>alert' <<<"${dom//title=\"*([^\"])\"/}"
}

@test "a script cannot change a locked profile for its steps through their environment" {
    policy <<<$'[partition crowd]\nprofile = always\nlocked = profile'
    submit -N2 --prebench=on "SLURM_PREBENCH_PROFILE=0 srun -N1 -n1 -w n2 $STUCK mutex"
    await samplers n2
}
