"""The cost terms of a camera: one table of weights.

Costs are per second of screen time, and about 1 is a poor picture. To add a term, give it a row in
`TERMS`, and yield `cost(name, measure)` from the function of its group, in a `*_terms` module.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...maths.arrays import Array, ramp


class Term(NamedTuple):
    """The cost rises from 0 to `weight` as the measure goes over `span`. If the span ends at
    `UPWARD`, or there is none, `weight` is for each unit of the measure past its start."""

    weight: float
    span: tuple[float, float] | None
    unit: str  # of the measure
    reason: str


UPWARD = float("inf")
TERMS = {
    # Composition
    "too_small": Term(1.6, (0.15, UPWARD), "ln of size", "Smaller than the setup asks"),
    "too_large": Term(9.0, (0.1, 3.1), "ln of size", "Larger than the setup asks"),
    "does_not_fit": Term(8.0, None, "flag", "No aim holds all the subjects in the frame"),
    "wrong_direction": Term(0.7, (0, 60), "degrees", "Outside the setup's directions"),
    "off_angle": Term(1.4, (6, 26), "degrees", "Higher or lower than the setup's angle"),
    "from_behind": Term(0.5, (88, 105), "degrees off facing", "The face is lost"),
    "close_from_behind": Term(0.9, (88, 105), "degrees off facing", "A close shot is for the face"),
    "too_near": Term(1.5, (0.6, 0.3), "subject sizes away", "Perspective distorts the subject"),
    "steep": Term(1.0, (0.55, 1.0), "radians of pitch", "Looks too far up or down"),
    "towering": Term(1.0, (0.4, 0.7), "tangent of half its angle", "The subject towers"),
    "speck": Term(4.0, (0.18, 0.085), "frames spanned", "The subject is too small to read"),
    "speck_in_vista": Term(4.0, (0.13, 0.085), "frames spanned", "Even for an extreme long shot"),
    "stacked": Term(1.2, (0.3, 0.1), "sizes apart on screen", "One of a group is behind another"),
    "shoulder_misplaced": Term(1.2, (0.2, 0.5), "half frames", "It belongs near the frame's edge"),
    "shoulder_not_in_front": Term(1.2, None, "flag", "The shot does not look over it"),
    "shoulder_looms": Term(1.2, (0.6, 0.35), "of the subject's depth", "It dwarfs the subject"),
    # Preferences
    "odd_lens": Term(0.5, (0.15, UPWARD), "ln of focal length", "Unusual for the shot size"),
    "wrong_lens": Term(3.0, None, "ln of focal length", "Not the lens that the setup names"),
    "wide_lens": Term(0.5, (0.55, 0.35), "sensor widths", "A very wide lens distorts"),
    "movement": Term(1.6, None, "slider below its middle", "The user's taste for moving cameras"),
    "closeness": Term(1.9, None, "slider times ln of size", "The user's taste for close shots"),
    "jitter": Term(1.0, None, "cost", "Random, so that each seed gives another film"),
    # Motion and clearance
    "fast_pan": Term(1.5, (0.2, 1.2), "frame widths / s", "Fast pans strobe"),
    "jerky": Term(5.0, (0.5, 2.5), "frame widths / s^2", "Sudden changes draw the eye"),
    "jolt": Term(12.0, None, "flag", "The baked keys jerk: worth cutting round"),
    "cramped": Term(0.3, None, "share of the margin used", "Near a surface, with no slack"),
    "in_geometry": Term(150.0, None, "flag", "Inside or through something: the worst fault"),
    # Visibility
    "hidden": Term(60.0, None, "flag", "The subject is not seen: worse than any bad cut"),
    "cropped": Term(60.0, None, "flag", "The subject's head is cut off, or it is out of the frame"),
    "shown_too_soon": Term(100.0, None, "flag", "A note keeps that actor out of the picture"),
    "not_revealed": Term(10.0, None, "share lost", "One who was hidden is to be shown now"),
    "partly_hidden": Term(2.0, None, "share of probes", "Something covers part of the subject"),
    "others_hidden": Term(1.8, None, "share of probes", "Others in the shot are covered"),
    # Surroundings, from a grid of rays over the frame
    "foreground": Term(3.5, (0.04, UPWARD), "share of rays", "Scenery in front of the subject"),
    "near_foreground": Term(2.5, None, "share of rays", "Scenery right at the lens"),
    "unframed": Term(0.12, None, "share of the two sides", "A doorway or a near thing gives depth"),
    "against_wall": Term(0.5, None, "share of rays", "No air behind the subject"),
    "empty_background": Term(0.5, (0.4, 0), "share of rays on scenery", "Nothing gives a place"),
    "flat_background": Term(0.3, (0.4, 0.05), "deviation of ln depth", "No depth to look into"),
    "people_in_front": Term(3.0, (0, 0.25), "share of rays", "Others block the foreground"),
    "shoulder_blocks": Term(3.0, (0.3, UPWARD), "share of rays", "It fills too much of the frame"),
    "other_heads": Term(0.8, None, "overlap", "A head is stacked on a subject's, or half in frame"),
    "crowd_unseen": Term(0.7, None, "share missing", "A wide shot should show the crowd"),
    "extra_alone": Term(1.6, None, "share missing", "An agent should have the crowd behind"),
    # The picture, as it will render
    "dark_face": Term(3.0, (0.56, 0.28), "lightness", "The side that is seen is in the dark"),
    "flat_light": Term(0.15, (0.07, 0.01), "lightness between the cheeks", "It has no modelling"),
    "no_silhouette": Term(3.0, (0.35, 0), "lightness behind over its own", "The setup wants one"),
    "outline_lost": Term(0.8, (0.65, 0.9), "share of the outline", "It melts into the background"),
    "merges": Term(2.2, (0.25, 0.85), "share of the outline", "It is like what is behind it"),
    "glare": Term(1.0, (0.3, 3), "times the light on the subject", "A lamp shines into the lens"),
    "glowing_panel": Term(0.8, (0, 0.15), "share of rays", "A light is in the picture"),
    "post_behind_head": Term(0.9, None, "flag", "It seems to grow out of the head"),
    "edge_behind_head": Term(0.2, None, "flag", "Likewise, less"),
    "divided": Term(1.5, None, "flag", "Something in front parts the two in the shot"),
    "ground_ends": Term(2.6, (0, 0.1), "share of rays", "The ground ends within the picture"),
    "missing_wall": Term(1.2, (0, 0.15), "share of rays", "Indoors, the picture runs off the set"),
    "back_of_flat": Term(1.5, (0, 0.15), "share of rays", "A wall is seen from its wrong side"),
    "off_the_set": Term(1.5, (0.12, 0.25), "share of rays", "Such edges fill a lit picture"),
    # Story
    "off_idiom": Term(1.1, None, "share of its weight lost", "The idiom wants another shot now"),
    "wrong_subject": Term(1.7, None, "share of interest lost", "Someone else matters more now"),
    "eyes_lost": Term(
        2.4, (36, 95), "degrees off its gaze", "A line or a reaction needs both eyes"
    ),
    "into_lens": Term(0.9, (17, 5), "degrees off its gaze", "It seems to talk to the audience"),
    "wrong_eyeline": Term(
        1.2, None, "flag", "It looks to one side, and its partner is on the other"
    ),
    "line_from_behind": Term(2.2, (85, 125), "degrees off facing", "Even a wide shows who talks"),
    "unestablished": Term(3.5, None, "share left out", "It is time to show who is where"),
    "nobody_shown": Term(3.4, None, "flag", "Shows the set while someone matters"),
    "moment_unclear": Term(7.0, None, "moment's score", "A key moment is hidden, small or partial"),
    "moment_elsewhere": Term(7.0, None, "moment's score", "A key moment happens out of shot"),
    "past_teleport": Term(10.0, None, "flag", "The subject has teleported: cut there"),
    "continuity": Term(0.5, None, "cost of its cuts", "Where one shot is chosen by itself"),
    # The action as a whole
    "action_missed": Term(9.5, None, "share of the action", "It is out of the frame"),
    "action_hidden": Term(5.5, None, "share of the action", "It is behind something"),
    "action_lost": Term(6.0, (0.6, 1), "share of the action", "Next to none of it is seen"),
    "action_small": Term(3.8, (-0.1, 1.8), "ln of size", "Its subjects could be larger"),
    "nothing_close": Term(1.8, (0, 1.5), "ln of size", "A close shot needs one lead to be large"),
    "action_specks": Term(4.0, (-1.8, -3.3), "ln of frames spanned", "They cannot be made out"),
    "nothing_legible": Term(1.6, (1.8, UPWARD), "-ln of frames spanned", "No lead can be made out"),
    "action_tight": Term(2.0, (0.1, 1.1), "ln of size", "A subject needs room round it"),
    "cut_off": Term(1.6, None, "share of the subjects", "The frame's edge goes through one"),
    "action_looms": Term(1.5, (0.4, 0.9), "tangent of half its angle", "It is right at the lens"),
    "off_centre": Term(0.9, (0.06, 0.9), "half frames", "The picture is lopsided"),
    "context_missed": Term(2.7, None, "share missing", "What it acts on, or the ground under it"),
    "landmarks_missed": Term(2.2, None, "share missing", "Scenery tells where the action is"),
    "context_hidden": Term(3.5, None, "share hidden", "It is behind something"),
    "head_on": Term(1.7, (0.03, 1), "cosine squared", "Travel reads best from the side"),
    "end_on": Term(2.0, (0.12, 0.8), "share of its width lost", "Long things read from the side"),
    "only_its_end": Term(1.3, (35, 12), "degrees off its length", "One face shows no shape"),
    "foreshortened": Term(0.7, None, "share of its area lost", "Its shape reads better elsewhere"),
    "unreadable": Term(8.0, (0, 100), "degrees off its face", "Lettering reads from the front"),
    "edge_on": Term(5.0, (25, 85), "degrees off its face", "A drawing or a card is lost"),
    "askew": Term(12.0, (0, 90), "degrees off upright", "Lettering reads level"),
    "face_lost": Term(1.2, (85, 140), "degrees off facing", "A character is seen from behind"),
    "turned_away": Term(
        0.6, (20, 90), "degrees off facing", "One who stays put plays to the front"
    ),
    "too_level": Term(2.0, (12, -35), "degrees down", "From the ground, things hide each other"),
    "under_the_ground": Term(5.0, None, "flag", "The floor is seen from beneath"),
    "overhead": Term(3.2, None, "power of radians down", "From above, height is lost"),
    "wrong_angle": Term(1.5, (0, 30), "degrees", "Not the angle that the setup names"),
    "unbuilt_side": Term(3.5, (25, 130), "degrees from the user's camera", "Not built to be seen"),
    "from_the_back": Term(1.6, (14, 120), "degrees from the set's front", "Its open side"),
    "off_square": Term(
        1.5, (8, 48), "degrees off square", "What lies in a plane is seen square on"
    ),
    "face_on": Term(0.45, (26, 6), "degrees off an axis", "A solid reads from its corner"),
    "over_a_wall": Term(2.5, (0, 0.6), "share of the action", "A room is filmed from inside"),
    "left_the_room": Term(14.0, (0.12, 0.35), "share of rays", "Indoors, there is void all round"),
    "off_side": Term(0.9, (8, 80), "degrees from the master", "One side keeps the geography"),
    "unbacked": Term(0.25, None, "power of the share of rays", "Nothing is behind it"),
    "backdrop_ends": Term(2.4, None, "power of the share of rays", "The picture runs off it"),
    "stage_front": Term(0.7, None, "share of the lowest rays", "The near edge of the floor shows"),
    "placeless": Term(0.6, (0.45, 1), "share of ray pairs on one thing", "Travel needs landmarks"),
    "restless": Term(0.35, (0.03, 0.4), "frames / s", "The camera takes the travel away"),
    "on_the_spot": Term(0.6, (0.55, 0.1), "share of its way shown", "It seems to go nowhere"),
    "rises_with_it": Term(1.3, (0.015, 0.2), "frames / s", "The camera takes a leap or fall away"),
    "moving_camera": Term(0.2, None, "flag", "Stillness shows motion best"),
    "impact_unseen": Term(
        14.0, (0.05, 0.4), "share of its frames", "What hits is behind something"
    ),
    "piecemeal": Term(3.0, None, "share of the action", "The idioms want it filmed whole now"),
    "not_asked": Term(3.0, None, "share of the action", "The idioms want shots of actors now"),
    # A travelling shot. A reach is the distance that gives the wanted size.
    "hanging_back": Term(5.5, (0.1, UPWARD), "ln of reaches", "It goes with its subject"),
    "off_level": Term(5.0, (0.04, UPWARD), "subject sizes", "It is carried at about eye level"),
    "face_turned": Term(2.2, (45, 150), "degrees off facing", "Leading shows more than following"),
    "back_to_us": Term(6.0, (75, 180), "degrees off facing", "It comes round for a speaker"),
    "company_lost": Term(6.0, None, "share lost", "Whom the subject is with stays in the frame"),
    "no_footing": Term(3.0, (0.2, 0.35), "subject sizes up", "The operator cannot walk on a table"),
    "brushing": Term(4.0, None, "share of the margin, squared", "The operator needs room"),
    "lurch": Term(2.5, None, "reaches / s^2, squared", "The rig has weight"),
    "swing": Term(3.0, None, "frame widths / s^2, squared", "Pans ease in and out"),
    "whip": Term(25.0, (1.1, UPWARD), "frame widths / s^2", "The picture jerks"),
    "hurried": Term(1.2, None, "reaches / s, squared", "It walks, unless its subject runs"),
    "bobbing": Term(20.0, None, "reaches / s, squared", "It keeps its height"),
    "parked": Term(1.0, None, "share of its pace, squared", "It keeps travelling"),
    "off_route": Term(1.5, None, "reaches, squared", "The route was chosen for its light too"),
    "off_aim": Term(5.0, None, "half frames, squared", "Headroom and lead room"),
    # Written shots
    "unmet_constraint": Term(14.0, None, "count", "Worse than a crossed line, better than hidden"),
    "size_error": Term(0.25, (0.3, UPWARD), "tolerances", "Nearer to the written size is better"),
    "placement_error": Term(0.6, (0.3, UPWARD), "tolerances", "Likewise for the rest of the plan"),
    "wrong_size": Term(3.0, None, "named sizes off", "The finished shot has another size"),
    "any_fault": Term(3.0, None, "flag", "A fault on one frame spoils the take"),
    "moment_unplanned": Term(1.0, None, "moment's score", "Prefer a cast that has the key moment"),
}
HIDDEN_COST = TERMS["hidden"].weight

Costs = Iterator[tuple[str, Array]]  # by term; each broadcasts to [camera, sample]


def cost(name: str, measure: Array | float, factor: Array | float = 1) -> tuple[str, Array]:
    weight, span = TERMS[name][:2]
    if span:
        measure = np.maximum(measure - span[0], 0) if span[1] == UPWARD else ramp(measure, *span)
    return name, np.asarray(measure) * (weight * factor)
