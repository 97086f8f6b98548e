"""A small planning domain, and problems of any size for it."""

POST = """\
; Vans take parcels between places, and the depot stamps them.
(define (domain post)
  (:requirements :strips :typing :negative-preconditions :equality :action-costs)
  (:types van parcel - thing
          thing place)
  (:constants depot - place)
  (:predicates (at ?x - thing ?p - place) (in ?x - parcel ?v - van) (stamped ?x - parcel))
  (:functions (total-cost) - number)
  (:action drive
    :parameters (?v - van ?from ?to - place)
    :precondition (and (at ?v ?from) (not (= ?from ?to)))
    :effect (and (at ?v ?to) (not (at ?v ?from)) (increase (total-cost) 2)))
  (:action load
    :parameters (?x - parcel ?v - van ?p - place)
    :precondition (and (at ?x ?p) (at ?v ?p))
    :effect (and (in ?x ?v) (not (at ?x ?p))))
  (:action unload
    :parameters (?x - parcel ?v - van ?p - place)
    :precondition (and (in ?x ?v) (at ?v ?p))
    :effect (and (at ?x ?p) (not (in ?x ?v))))
  (:action stamp
    :parameters (?x - parcel)
    :precondition (and (at ?x depot) (not (stamped ?x)))
    :effect (stamped ?x)))
"""


def round_of(parcels, stamps=1):
    """The problem of getting some parcels from the farm to the mill, with stamps on some."""
    names = [f"box{n}" for n in range(parcels)]
    return f"""\
(define (problem round) (:domain post)
  (:objects red - van farm mill - place {" ".join(names)} - parcel)
  (:init (at red depot) {" ".join(f"(at {x} farm)" for x in names)} (= (total-cost) 0))
  (:goal (and {" ".join(f"(stamped {x})" for x in names[:stamps])}
    {" ".join(f"(at {x} mill)" for x in names)}))
  (:metric minimize (total-cost)))
"""


def write_post(folder, sizes=(1, 2), domain=POST):
    """Writes the domain and a problem of each size into a folder, and returns the former."""
    folder.mkdir(parents=True, exist_ok=True)
    for size in sizes:
        (folder / f"p{size}.pddl").write_text(round_of(size, stamps=0))
    (folder / "domain.pddl").write_text(domain)
    return folder / "domain.pddl"
