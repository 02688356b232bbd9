"""Random histories on a real fabric, and an oracle for them that shares no code with ibtenant.

plan.py     a policy as plain data: whose each card is, and which keys it is to hold
edits.py    random changes to a plan
history.py  makes the steps on a lab, and reads the devices after each
truth.py    what held at each time, as a lower and an upper bound
compare.py  asks ibtenant, and holds its answers against those bounds
"""
