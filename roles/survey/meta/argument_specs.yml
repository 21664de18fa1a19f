---
argument_specs:
  main:
    short_description: Draft the variables for a cluster, from what is in it
    description: Also takes kueue_kubeconfig, kueue_context and the others that the role gatehouse.kueue.variables describes.
    options:
      kueue_survey_path:
        description: The file to write the draft to. With several hosts, each puts its name into the file's.
        type: path
        default: kueue-survey.yml
      kueue_survey_overwrite:
        description: Replace that file if it holds something else.
        type: bool
        default: false
      kueue_node_autoscaler:
        description: Whether something adds nodes that is neither Karpenter nor detected as the Cluster Autoscaler.
        type: bool
        default: false
