"""Skeletal animation: rigs, kinematics, IK, foot locking, retargeting and the motion graph."""
