"""What components are given and what they return. Plugins import it through `ltlab.plugin`."""
