package gpuaudit.command.capture;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpuaudit.host.TestHost;
import java.util.Base64;

/**
 * For each scheduler, a node on which alice runs one job with the first GPU. Wherever a real file
 * or answer has something that the audit does not use, these have the word SECRET.
 */
final class SchedulerNodes {
  private static final String ID = "0123456789abcdef".repeat(4);
  private static final String SPEC =
      """
      {"process": {"args": ["SECRET"], "env": ["TOKEN=SECRET", "NVIDIA_VISIBLE_DEVICES=all"]},
       "mounts": [{"source": "/SECRET"}], "hostname": "SECRET",
       "linux": {"devices": [{"path": "/SECRET", "type": "c", "major": 195, "minor": 0}],
         "resources": {"devices": [{"allow": false}, {"allow": true, "type": "c", "major": 195}],
           "unified": {"SECRET": "1"}}},
       "annotations": {"note": "SECRET", %s}}
      """;

  private SchedulerNodes() {}

  static TestHost slurm(TestHost node) {
    return slurm(node, "folding");
  }

  static TestHost slurm(TestHost node, String jobName) {
    return node.daemon(10, "slurmd", "slurmd", "-Df", "/opt/slurm.conf", "-L", "/SECRET")
        .daemon(11, "slurmstepd", "slurmstepd: [7.batch]", "SECRET")
        .process(100, 11, "python", TestHost.ALICE, "/slurm/uid_4001/job_7/step_batch")
        .file(
            "/opt/slurm.conf",
            """
            ClusterName=Heron # SECRET
            AccountingStoragePass=SECRET
            #TaskPlugin=SECRET
            GresTypes=gpu SlurmctldHost=SECRET
            Include %c-nodes.conf
            PartitionName=all Nodes=wren[01-08] AllowGroups=SECRET
            """)
        .file(
            "/opt/heron-nodes.conf",
            "NodeName=wren[01-08] Feature=gpu,proteins Comment=SECRET \\\n Gres=gpu:2\n")
        .file("/opt/cgroup.conf", "ConstrainDevices=no\n")
        .file("/opt/gres.conf", "NodeName=wren04 Name=gpu File=/dev/nvidia[0-1] Flags=SECRET\n")
        .prints(
            "scontrol -d show job 7",
            """
            JobId=7 JobName=%s
               UserId=alice(4001) GroupId=SECRET(4001)
               Account=SECRET
               JobState=RUNNING Reason=None Dependency=SECRET
               SubmitTime=MARK1 EligibleTime=MARK1
               StartTime=MARK2 EndTime=MARK9
                 Nodes=wren[03-04] CPU_IDs=0 Mem=0 GRES=gpu:1(IDX:0)
               MinCPUsNode=1
               OverSubscribe=OK Contiguous=0 Licenses=SECRET
               Command=/bin/train --key SECRET
               Comment=SECRET
            """
                .replace("MARK", "T" + TestHost.NONCE + "T")
                .formatted(jobName));
  }

  static TestHost htCondor(TestHost node) {
    return node.daemon(10, "condor_startd", "condor_startd", "SECRET")
        .file("/proc/10/environ", "KEY=SECRET\0CONDOR_CONFIG=/etc/condor.conf\0")
        .process(
            100, 1, "python", TestHost.ALICE, "/htcondor/condor_execute_slot1_1@wren04.example.org")
        .file("/var/log/startd", "<10.0.0.4:9618?sock=SECRET>\n")
        .prints(
            "condor_config_val",
            """
            STARTER_HIDE_GPU_DEVICES = false
             # at: /etc/condor.conf, line 3
             # raw: STARTER_HIDE_GPU_DEVICES = $(SECRET)
            STARTD_ADDRESS_FILE = /var/log/startd
             # at: <Default>
            """)
        .prints(
            "condor_status",
            """
            [{"MyType": "SECRET"},
             {"Name": "slot1_1@wren04.example.org", "Machine": "wren04.example.org", "JobId": "7.0",
              "State": "Claimed", "Activity": "Busy", "AssignedGPUs": "GPU-abc00000",
              "GPUs_GPU_abc00000": {"DeviceUuid": "abc00000", "Serial": "SECRET"},
              "CondorVersion": "$CondorVersion: 24.0.1 $", "PublicClaimId": "SECRET"}]
            """);
  }

  static TestHost pbs(TestHost node) {
    return node.daemon(10, "pbs_mom", "pbs_mom")
        .process(100, 1, "python", TestHost.ALICE, "/pbs_jobs.service/jobid/7.wren04")
        .file(
            "/etc/pbs.conf", "PBS_DATA_SERVICE_PASSWORD=SECRET\nexport PBS_HOME='/pbs' # SECRET\n")
        .file(
            "/pbs/mom_priv/hooks/hook_data/7.wren04",
            "{\"device_names\": [\"nvidia0\"], \"note\": \"SECRET\"}")
        .file(
            "/pbs/mom_priv/hooks/pbs_cgroups.CF",
            """
            {"exclude_hosts": ["wren04"], "key": "SECRET",
             "cgroup": {"memory": "SECRET",
               "devices": {"enabled": true, "allow": ["c 195:* rw"], "note": "SECRET"}}}
            """);
  }

  static TestHost oar(TestHost node) {
    return node.process(
            100,
            1,
            "python",
            TestHost.ALICE,
            "/oar.slice/oar-u4001.slice/oar-u4001-j7.slice/oar-u4001-j7-p1.scope")
        .process(10, 1, "Almighty", 103, "/")
        .file(
            "/etc/oar/oar.conf",
            "DB_BASE_PASSWD=\"SECRET\"\nOAR_RUNTIME_DIRECTORY=\"/oar\" # SECRET\n")
        .file(
            "/etc/oar/job_resource_manager.pl",
            "# SECRET\nmy $Enable_devices_cg = \"NO\"; # SECRET\n")
        .file(
            "/oar/7_resources",
            """
             gpudevice = '/dev/nvidia0' , owner = 'SECRET' , network_address = 'wren04' , type = 'default'
             network_address = 'wren05' , gpudevice = '/dev/nvidia1' , type = 'default'
            """);
  }

  static TestHost gridEngine(TestHost node) {
    String spool = "/spool/wren04/active_jobs/7.1";
    return node.daemon(11, "sge_shepherd", "sge_shepherd-7", "SECRET")
        .link("/proc/11/cwd", spool)
        .process(100, 11, "python", TestHost.ALICE, "/")
        .file(spool + "/addgrpid", "20007\n")
        .file(
            spool + "/config",
            "job_owner=alice\njob_name=folding\njob_arg1=SECRET\nprolog=root@/opt/pro -k SECRET\n")
        .file("/opt/pro", "#!/bin/sh\nKEY=SECRET\nchgrp $1 /dev/nvidia0\n")
        .prints("qstat -help", "OCS 9.0.2\nusage: SECRET\n")
        .prints("qconf -sconf", "administrator_mail SECRET\nshepherd_cmd none\n")
        .prints("qconf -se", "user_lists SECRET\ncomplex_values gpu=1(/dev/nvidia0)\n")
        .prints("qconf -sc", "SECRET s INT <= YES\ngpu g RSMAP <= YES SECRET\n")
        .prints(
            "qstat -j 7",
            "env_list: KEY=SECRET\nresource_map 1: gpu=wren04.example.org=(/dev/nvidia0)\n");
  }

  static TestHost idleGridEngine(TestHost node) {
    return node.daemon(10, "sge_execd", "sge_execd")
        .prints("qstat -help", "SGE 8.1.9\n")
        .prints("qconf -sconf", "administrator_mail SECRET\nprolog none\n")
        .prints("qconf -sql", "all.q\n")
        .prints(
            "qconf -sq all.q", "user_lists SECRET\nprolog root@/bin/env KEY=SECRET \\\n chgrp\n");
  }

  static TestHost docker(TestHost node) {
    return docker(node, "folding");
  }

  static TestHost docker(TestHost node, String name) {
    return node.daemon(10, "dockerd", "dockerd", "--tlskey=SECRET", "--config-file", "/etc/d.json")
        .process(100, 1, "python", TestHost.ALICE, "/system.slice/docker-" + ID + ".scope")
        .file(
            "/sys/fs/cgroup/devices/system.slice/docker-" + ID + ".scope/devices.list",
            "c 195:* rw\n")
        .file("/etc/d.json", "{\"data-root\": \"/data\", \"proxies\": {\"http\": \"SECRET\"}}")
        .file(
            "/data/containers/" + ID + "/hostconfig.json",
            """
            {"Binds": ["/SECRET:/data"], "Privileged": true, "DeviceCgroupRules": ["c 195:* rw"],
             "Devices": [{"PathOnHost": "/dev/null", "PathInContainer": "/SECRET"}],
             "DeviceRequests": [{"DeviceIDs": ["0"], "Options": {"key": "SECRET"}}]}
            """)
        .file(
            "/data/containers/" + ID + "/config.v2.json",
            """
            {"Name": "/%s", "Args": ["SECRET"],
             "Config": {"Env": ["TOKEN=SECRET", "CUDA_VERSION=11.0"], "Image": "SECRET"}}
            """
                .formatted(name));
  }

  static TestHost podman(TestHost node) {
    return node.process(100, 1, "python", TestHost.ALICE, "/machine.slice/libpod-" + ID + ".scope")
        .file("/etc/containers/storage.conf", "# SECRET\n  graphroot = \"/data\" # SECRET\n")
        .file(
            "/data/overlay-containers/" + ID + "/userdata/config.json", SPEC.formatted("\"a\": 1"))
        .file(
            "/data/overlay-containers/containers.json",
            "[{\"id\": \"" + ID + "\", \"names\": [\"folding\"], \"metadata\": \"SECRET\"}]");
  }

  static TestHost kubernetes(TestHost node) {
    String answer =
        Base64.getEncoder().encodeToString("KEY=SECRET\n/dev/nvidia0\n".getBytes(UTF_8));
    return node.daemon(10, "kubelet", "kubelet", "--token=SECRET", "--root-dir=/data")
        .process(100, 1, "python", TestHost.ALICE, "/kubepods/pod1/" + ID)
        .file(
            "/run/containerd/io.containerd.runtime.v2.task/k8s.io/" + ID + "/config.json",
            SPEC.formatted(
                """
                "io.kubernetes.pod.uid": "uid-1", "io.kubernetes.pod.namespace": "proteins",
                "io.kubernetes.pod.name": "folding", "io.kubernetes.container.name": "worker"
                """))
        .file(
            "/data/dra_manager_state",
            "{\"Entries\": [{\"ClaimName\": \"SECRET\", \"DriverState\": {}}]}")
        .file(
            "/data/device-plugins/kubelet_internal_checkpoint",
            """
            {"Data": {"RegisteredDevices": "SECRET", "PodDeviceEntries": [
              {"PodUID": "uid-1", "ContainerName": "worker", "ResourceName": "example.com/card",
               "DeviceIDs": {"0": ["slot-a"]}, "AllocResp": "%s"}]}}
            """
                .formatted(answer));
  }

  static TestHost declared(TestHost node) {
    return node.process(100, 1, "python", TestHost.ALICE, "/jobs/7")
        .file(
            "/run/gpu-audit/allocations/7",
            "# SECRET\njob=7\ncgroup=/jobs/7\nuser=alice\nname='folding'\ngpus=index:0\n")
        .file("/run/gpu-audit/allocations/8", "job=8\n\ntoken=SECRET\n");
  }
}
