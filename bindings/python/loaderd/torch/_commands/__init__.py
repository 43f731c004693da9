"""The `loaderd` commands for DATA of the form `module:function`."""
