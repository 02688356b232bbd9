# shellcheck shell=sh
# What the node prolog and the task prolog share.
PATH=${PATH:-/usr/bin:/bin}

settings=$(dirname "$0")/host.env
if [ -e "$settings" ]; then
	# shellcheck source=/dev/null
	. "$settings"
fi
: "${SYSFS:=/sys}" "${IB_PORTS:=}" "${LEASE_PKEYS:=0x7000-0x7eff}"

# Prints the sysfs folder of each port that jobs use.
job_ports() {
	for name in $IB_PORTS; do
		echo "$SYSFS/class/infiniband/${name%/*}/ports/${name#*/}"
	done
	[ -z "$IB_PORTS" ] || return 0
	for folder in "$SYSFS"/class/infiniband/*/ports/*; do
		if grep -qs InfiniBand "$folder/link_layer" && ! grep -qs DOWN "$folder/state"; then
			echo "$folder"
		fi
	done
}

# Whether a table entry is full membership of a key from the pool.
is_lease_key() {
	[ $((${1:-0} - 0x8000)) -ge $((${LEASE_PKEYS%-*})) ] &&
		[ $((${1:-0} - 0x8000)) -le $((${LEASE_PKEYS#*-})) ]
}
