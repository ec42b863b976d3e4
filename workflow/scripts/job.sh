# job SCRIPT LOG OPTIONS...: run a script of this folder, and show its output as well as logging it.
# The options go through a pipe, because those of a large study exceed the limit on a command line.
job() {
    local scripts=$HALLUSCOPE_ROOT/workflow/scripts
    local python=("$HALLUSCOPE_PYTHON" "$scripts/$1.py" @/dev/stdin)
    # A login node may limit the processor time of a process, which a worker adds up over its jobs.
    if [[ -d ${HALLUSCOPE_WORKERS:-} && $(ulimit -t) == unlimited ]]; then
        python=("$HALLUSCOPE_PYTHON" -I -S "$scripts/submit.py" "$1")
    fi
    [[ $1 == fetch_* ]] || export HF_HUB_OFFLINE=1
    [[ ${OMP_NUM_THREADS:-} != 0 ]] || OMP_NUM_THREADS=1 # A chat job takes no core.
    export GLIBC_TUNABLES=${GLIBC_TUNABLES:-glibc.malloc.hugetlb=1} # Large pages spare a model most of its page faults.
    "${python[@]}" < <(printf '%s\n' "${@:3}") 2>&1 | tee "$2" >&2
}
