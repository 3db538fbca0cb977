"""Where a cluster is and how to authenticate to it, from each place that can say so."""
