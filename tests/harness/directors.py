"""A fat tree on which the choice of roots matters."""

from .topology import Topology


def two_directors():
    """Four edge switches below two directors. A spare chip hangs on the top of the first."""
    topology = Topology()
    for edge in range(1, 5):
        topology.add_switch(f"edge{edge}", ports=8)
        topology.add_host(f"n{edge}-1", f"edge{edge}").add_host(f"n{edge}-2", f"edge{edge}")
    for director in "AB":
        for chip in "line1", "line2", "top1", "top2":
            topology.add_switch(f"{director}-{chip}", ports=8)
        for edge in range(1, 5):
            topology.link(f"edge{edge}", f"{director}-line{(edge + 1) // 2}")
        for line in 1, 2:
            for top in 1, 2:
                topology.link(f"{director}-line{line}", f"{director}-top{top}")
    topology.add_switch("A-spare", ports=8)
    return topology.link("A-spare", "A-top1").link("A-spare", "A-top2")
