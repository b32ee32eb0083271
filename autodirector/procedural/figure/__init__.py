"""The built-in human figure: its skeleton, mesh, control rig and motions."""
