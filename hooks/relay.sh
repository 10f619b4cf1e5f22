# Handrail's relay: carries one event to the resident process and its reply back. It holds no
# policy. The hook command sources it under an EXIT trap that fails the right way for the event,
# so every path but a whole reply addressed to this process ends in that trap.
#
# Arguments: host, event, resident's key, python, this file, pinned policy folder or "".
# The bytes are described in handrail/resident/wire.py.
# shellcheck shell=sh disable=SC2094,SC3045

set +eu  # bash inherits its options from the environment.

[ -x "$4" ] || { echo "Handrail: its Python is missing: $4" >&2; exit; }

# A project can set PATH for hooks, so the system's own programs come first.
hr_path=/usr/bin:/bin:$PATH
hr_body=$(
    export -p
    printf '\001handrail\001'
    export PATH="$hr_path" LC_ALL=C
    exec head -c 16777218
)
PATH=$hr_path LC_ALL=C hr_size=${#hr_body}
# A host that cannot finish writing counts the hook as failed.
[ "$hr_size" -le 16777216 ] || cat >/dev/null

case $XDG_STATE_HOME in
/*) hr_run=$XDG_STATE_HOME/handrail/run/$3 ;;
*) hr_run=$HOME/.local/state/handrail/run/$3 ;;
esac

hr_request() { printf '%s\000' "$$" "$1" "$2" "$6" "$PWD" "$hr_body" "$$"; }

hr_deliver() {
    case $hr_line in
    "$$ 0  $$") ;;
    "$$ "[02]" "*" $$")
        hr_line=${hr_line#"$$ "}
        hr_line=${hr_line%" $$"}
        case $hr_line in
        0*) printf '%b\n' "${hr_line#0 }" || exit ;;
        *) printf '%b\n' "${hr_line#2 }" >&2 || exit; trap - EXIT; exit 2 ;;
        esac
        ;;
    *) return ;;
    esac
    trap - EXIT
    exit 0
}

# Reads a line, or fails after 3 silent seconds. dash has no `read -t`, but a signal ends a read.
if read -r -t 1 hr_line 2>/dev/null </dev/null; [ $? = 1 ]; then
    hr_read() { IFS= read -r -t 3 hr_line <&4; }
else
    hr_read() {
        # Most replies come within a millisecond, which is less than a timer process costs.
        while [ $((hr_polls += 1)) -lt 400 ]; do
            [ -s "$hr_slot.busy" ] || continue
            IFS= read -r hr_line <&4
            return
        done
        trap : CHLD
        sleep 3 >/dev/null 3>&- 4<&- &
        IFS= read -r hr_line <&4
        hr_status=$?
        kill -9 $!
        wait $!
        trap - CHLD
        return $hr_status
    }
fi

hr_ask_resident() {
    hr_line='' hr_polls=0 hr_slot=0 hr_writer=''
    [ -O "$hr_run" ] && [ -p "$hr_run/control" ] || return
    set -C
    until true >"$hr_run/$hr_slot.busy"; do
        hr_slot=$((hr_slot + 1))
        [ $hr_slot -lt 64 ] || { set +C; return; }
    done
    set +C
    # Opened both ways first, so that neither open waits for a process that is dead.
    hr_slot=$hr_run/$hr_slot
    [ -p "$hr_slot.in" ] && [ -p "$hr_slot.out" ] || return
    command exec 5<>"$hr_slot.in" 3>"$hr_slot.in" 5<>"$hr_slot.out" 4<"$hr_slot.out" 5<&- || return
    trap '' PIPE
    if [ "$hr_size" -lt 7000 ]; then
        hr_request "$@" >&3
    else
        # More than a pipe is sure to hold: a frozen reader must not freeze this shell too.
        hr_request "$@" >&3 4<&- &
        hr_writer=$!
    fi
    hr_spare=$hr_writer
    while :; do
        if hr_read; then
            case $hr_line in wait | '') ;; *) break ;; esac
        elif [ -n "$hr_spare" ] && [ -z "$hr_line" ]; then
            hr_spare='' # The writer's own end is a signal too, and ends one read early.
        else
            hr_line=''
            break
        fi
    done
    [ -z "$hr_writer" ] || { kill -9 $hr_writer; wait $hr_writer; }
    exec 3>&- 4<&-
}

hr_launch() {
    hr_folder=$1
    shift
    hr_line=$(hr_request "$@" 2>/dev/null | "$4" -I ${6:+-S} "${5%/*}/launch.py" "$hr_folder" "$hr_line")
}

hr_ask_resident "$@" 2>/dev/null
hr_deliver
case $hr_line in
again*) ;;
*)
    hr_launch "$hr_run" "$@"
    hr_deliver
    [ "$hr_line" = retry ] || exit
    hr_ask_resident "$@" 2>/dev/null
    hr_deliver
    ;;
esac
case $hr_line in again*) ;; *) hr_line= ;; esac
hr_launch "" "$@"
hr_deliver
