#!/bin/bash
# Makes the emulated machine a site of one node, with Debian's own units for Slurm. Never run it elsewhere.

make_site() {
    grep -q 'lowerdir=/lower,' /proc/mounts || {
        echo "this changes /etc, so it runs only in tests/guest/machine"
        return 1
    }
    # Slurm resolves no address unless there is an interface beside loopback.
    ip link add inner up type veth peer name outer
    ip address add 10.77.0.1/24 dev inner
    echo '127.0.0.1 localhost guest' >/etc/hosts
    echo 'user1:x:61001:61001::/home/user1:/bin/bash' >>/etc/passwd
    echo 'user1:x:61001:' >>/etc/group
    install -d -m 700 -o user1 -g user1 /home/user1
    install -d -m 1777 "$LAB"
    mkdir "$LAB/work"
    ln -s /home/user1 "$LAB/work/user1"

    printf '%s\n' CgroupPlugin=autodetect >/etc/slurm/cgroup.conf
    cat >/etc/slurm/slurm.conf <<SLURM
ClusterName=site
SlurmctldHost=guest
AuthInfo=cred_expire=20
MessageTimeout=60
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
ProctrackType=proctrack/cgroup
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
MpiDefault=none
MailProg=/bin/true
KillWait=2
$(slurmd -C | head -n 1)
PartitionName=crowd Nodes=guest Default=YES
SLURM
}

node_is_idle() {
    [[ $(sinfo -h -o %T) == idle ]]
}

# unit PROPERTY
unit() {
    systemctl show --value --property="$1" prebench-watchdogd
}

unit_has() {
    [[ $(unit "$1") == "$2" ]]
}

# journal MATCH...: fails if there is no such entry of the daemon's.
journal() {
    journalctl --quiet --output=cat _SYSTEMD_UNIT=prebench-watchdogd.service "$@" | grep .
}
