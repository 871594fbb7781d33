"""The equation as a matrix L on a fixed grid that covers its law: masses change as dm/dt = L m.

Stationary laws, first passage, modes, backward problems and transitions are all linear algebra on it. On a
line it is a Markov chain between any nodes, and in the plane the moving grid's own differences.
"""
