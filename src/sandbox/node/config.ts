// The configuration files of the real node's programs.
import { NODE_ADDRESS, POD_RANGE } from '../addresses.ts';
import { PAUSE_IMAGE } from '../image/contents.ts';

// Paths under /run and /var/lib are the sandbox's own, not the host's.
export const CONTAINERD_SOCKET = '/run/containerd/containerd.sock';

export function containerdConfig(cniPlugins: string, cniConfigs: string): string {
  return `version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${PAUSE_IMAGE}"
# These need privileges that root lacks in many containers and virtual machines.
restrict_oom_score_adj = true
disable_hugetlb_controller = true
# It would load a profile into the host's kernel.
disable_apparmor = true

[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = ${JSON.stringify(cniPlugins)}
conf_dir = ${JSON.stringify(cniConfigs)}
`;
}

/** Routed rather than bridged: Services over a bridge need br_netfilter, whose loading changes the host's bridges. */
export const CNI_CONFIG = {
  cniVersion: '0.4.0',
  name: 'sandbox',
  plugins: [{ type: 'ptp', ipam: { type: 'host-local', subnet: POD_RANGE, routes: [{ dst: '0.0.0.0/0' }] } }],
};

export function kubeletConfig(caFile: string, serving: { cert: string; key: string }) {
  return {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    containerRuntimeEndpoint: `unix://${CONTAINERD_SOCKET}`,
    authentication: { x509: { clientCAFile: caFile } },
    tlsCertFile: serving.cert,
    tlsPrivateKeyFile: serving.key,
    clusterDomain: 'cluster.local',
    clusterDNS: [NODE_ADDRESS],
    resolvConf: '',
    hairpinMode: 'none',
    volumePluginDir: '/var/lib/kubelet/volume-plugins',
    maxPods: 250,
    // Lets it carry on where root may not read the kernel's log or raise its own limits.
    featureGates: { KubeletInUserNamespace: true },
    cgroupsPerQOS: false,
    enforceNodeAllocatable: [],
    failSwapOn: false,
    // Held to a limit such as 500m on a small machine, a Ray head misses its own start-up deadline.
    cpuCFSQuota: false,
    // A removed image could not be pulled again, and a nearly full disk is no reason to evict a pod.
    imageGCHighThresholdPercent: 100,
    evictionHard: { 'memory.available': '1Mi' },
    kubeAPIQPS: 500,
    kubeAPIBurst: 1000,
    // How soon a pod sees a change to a mounted ConfigMap or Secret.
    syncFrequency: '10s',
  };
}

/** Names outside the cluster do not exist, which is said at once rather than after a time-out. */
export function corefile(kubeconfig: string): string {
  return `cluster.local in-addr.arpa {
  bind ${NODE_ADDRESS}
  kubernetes cluster.local in-addr.arpa {
    kubeconfig ${kubeconfig}
    pods insecure
  }
}
. {
  bind ${NODE_ADDRESS}
  template ANY ANY {
    rcode NXDOMAIN
  }
}
`;
}
