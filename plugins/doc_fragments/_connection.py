# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the collection: the options with which every module reaches a cluster."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
requirements:
  - kubernetes
  - PyYAML
  - PySocks, for a SOCKS proxy
notes:
  - The connection options are those of kubernetes.core. Each can also be set in the environment, as C(K8S_AUTH_) and
    its name or alias in capitals.
  - Explicit options win, then E(KUBECONFIG), then C(~/.kube/config), as for kubectl. The service account of the Pod
    that runs the task is used only if there is no such file, or it has no context.
  - A token, a password or a credential plugin is refused for an C(http://) server, unless the server and any proxy are
    on loopback.
  - An option that the task leaves out is taken from the host's variables, before the environment. They are
    C(kueue_kubeconfig), C(kueue_context), C(kueue_cluster_id) and C(kueue_request_timeout). A task that gives O(host)
    takes no kubeconfig or context.
  - The option C(deployment) and the prefixes also come from the host where a task leaves them out, even if they are
    required or have a default. C(deployment) is C(kueue_deployment), or else the host's name. C(name_prefix) and
    C(app_name) are C(kueue_name_prefix). For the host's own deployment, C(namespace_prefix) is
    C(kueue_namespace_prefix), and C(label_domain) is C(kueue_label_domain).
  - M(gatehouse.kueue.gated_job) and M(gatehouse.kueue.project_queue_info) never take C(deployment) from the host.
  - Every module that has connected returns C(cluster), a string that names the context and the server that it used.
    So does one that fails.
  - A module that would run in Ansible's own Python is called inside Ansible's worker, unless the variable
    C(kueue_run_in_worker) is false.
  - A proxy's user and password are percent-encoded, and are never shown. A SOCKS proxy resolves the server's name. The
    environment's proxy is not used for loopback, and is the only one through which Helm fetches charts. In E(NO_PROXY),
    C(example.org) covers itself and its subdomains, and C(.example.org) only the subdomains.
  - The certificates of the server and of an HTTPS proxy are checked against the authorities in the kubeconfig or
    O(ca_cert), and against the system's only if there are none. Unlike kubectl, this refuses an RSA key of fewer than
    2048 bits, and a server's own certificate that may sign others but has no basic constraints.
options:
  kubeconfig:
    description:
      - A kubeconfig file, several (as a list, or joined by colons), or a kubeconfig's content as a mapping or as text.
      - For a file that is encrypted with Ansible Vault, give P(ansible.builtin.unvault#lookup) of its path.
    type: raw
  context:
    description:
      - The kubeconfig context. The default is the current one.
      - If the kubeconfig has several, a task that changes the cluster needs this or O(cluster_id).
    type: str
  cluster_id:
    description:
      - Fail before doing anything unless the cluster has this identity, the UID of its C(kube-system) namespace.
    type: str
  host:
    description: The API server's URL. A user and a password in it are never shown.
    type: str
  api_key:
    description: A bearer token.
    type: str
  username:
    description: The user name for basic authentication.
    type: str
  password:
    description: The password for basic authentication.
    type: str
  validate_certs:
    description: Whether to verify the API server's certificate.
    type: bool
    aliases: [verify_ssl]
  ca_cert:
    description: The CA certificate that signed the API server's.
    type: path
    aliases: [ssl_ca_cert]
  client_cert:
    description: A client certificate.
    type: path
    aliases: [cert_file]
  client_key:
    description: The key of the client certificate.
    type: path
    aliases: [key_file]
  proxy:
    description:
      - The URL of an HTTP, HTTPS or SOCKS5 proxy, which may hold a user and a password.
      - The default is the kubeconfig's C(proxy-url), then E(HTTPS_PROXY) or E(HTTP_PROXY), as for kubectl.
    type: str
  no_proxy:
    description:
      - Hosts, domains and networks to reach without a proxy, separated by commas.
      - It replaces E(NO_PROXY). Unlike that, it also applies to O(proxy) and C(proxy-url).
    type: str
  proxy_headers:
    description: Headers for the proxy.
    type: dict
    suboptions:
      proxy_basic_auth:
        description: C(user:password) for the C(Proxy-Authorization) header.
        type: str
      basic_auth:
        description: C(user:password) for the C(Authorization) header.
        type: str
      user_agent:
        description: The C(User-Agent) header.
        type: str
  persist_config:
    description: Accepted so that defaults can be shared with kubernetes.core. A kubeconfig is never written to.
    type: bool
  impersonate_user:
    description: Act as this user.
    type: str
  impersonate_groups:
    description: Act as a member of these groups.
    type: list
    elements: str
  request_timeout:
    description: Seconds to wait for the reply to one request, or for a credential plugin.
    type: int
    default: 30
  _mode:
    description: Private to the collection's playbooks. It makes the task a dry run, and says what that is for.
    type: str
    choices: [rehearsal, plan]
    version_added: 0.2.0
  inventory_host:
    description: Private to the collection's action plugins. It lets the commands in a report name the task's host.
    type: dict
    version_added: 0.3.0
"""
