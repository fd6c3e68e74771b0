"""Pure rules: nothing here touches the network, the disk or the environment."""
