#!/bin/bash
# The kernel's NFS server and MIT's Kerberos server, on loopback. They change /etc and /usr, so they are only for
# tests/guest/machine, which throws its changes away. SERVER_FILES has their unpacked packages.
# bats does not end while a server holds its descriptors 3 and 4.
EXPORTED=/srv/exported SHARED=/shared SECURED=/secured

start_nfsd() {
    rpc.nfsd --host 127.0.0.1 --no-nfs-version 4 2
}

export_shared() {
    exportfs -o rw,root_squash,fsid=1,no_subtree_check,sec=sys:krb5 127.0.0.1:$EXPORTED
}

# Version 3 keeps no file open for a client, so its handles can go stale.
mount_export() {
    mountpoint -q "$1" || mount.nfs guest:$EXPORTED "$1" -o "vers=3,tcp,hard,nolock,timeo=50,sec=$2"
}

start_file_server() {
    grep -q 'lowerdir=/lower,' /proc/mounts || {
        echo "this starts a file server, so it runs only in tests/guest/machine"
        return 1
    }
    tar -C "$SERVER_FILES" -c --exclude=./usr/share . | tar -C / -x --keep-directory-symlink --no-overwrite-dir
    mkdir -p $EXPORTED $SHARED $SECURED /lib/modules /var/lib/nfs /run/rpcbind
    ln -s "$KERNEL"/lib/modules/* /lib/modules
    modprobe -a nfsd nfsv3 rpcsec_gss_krb5
    touch /var/lib/nfs/{etab,rmtab} /etc/exports
    echo '127.0.0.1 guest localhost' >/etc/hosts
    mount -t tmpfs -o mode=755 none $EXPORTED
    mount -t nfsd nfsd /proc/fs/nfsd
    echo '_rpc:*:60999:60999::/run/rpcbind:/bin/false' >>/etc/passwd
    rpcbind 3>&- 4>&-
    export_shared
    rpc.mountd --no-nfs-version 4 3>&- 4>&-
    start_nfsd
}

# Each user's password is that user's name.
start_kerberos() {
    local user
    printf '%s\n' '[libdefaults]' 'default_realm = LAB' 'dns_canonicalize_hostname = false' 'qualify_shortname = ""' \
        '[realms]' 'LAB = {' 'kdc = 127.0.0.1' 'kdc_listen = 127.0.0.1' 'kdc_tcp_listen = 127.0.0.1' '}' >/etc/krb5.conf
    printf '%s\n' '[General]' 'Domain = lab' 'Local-Realms = LAB' >/etc/idmapd.conf
    mkdir -p /etc/krb5kdc /var/lib/krb5kdc /run/rpc_pipefs
    kdb5_util create -s -P master
    {
        printf '%s\n' 'addprinc -randkey nfs/guest' 'ktadd nfs/guest'
        for user in "$@"; do echo "addprinc -pw $user $user"; done
    } | kadmin.local
    krb5kdc 3>&- 4>&-
    mount -t rpc_pipefs none /run/rpc_pipefs
    rpc.svcgssd 3>&- 4>&-
    rpc.gssd -p /run/rpc_pipefs 3>&- 4>&-
}
