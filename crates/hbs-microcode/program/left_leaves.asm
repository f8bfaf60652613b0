; The signer's left leaves.
;
; After each even index, BDS traversal needs that index's own leaf. That is the leftmost leaf of a
; right node, so it was computed once already, by BUILD or by a treehash. The signer keeps it from
; then on. An exported state holds none of these leaves, so after IMPORT the signer computes each
; one that it lacks when it needs it.
;
; Their slots follow the state. First comes one for each node on the lowest retained level. Then come
; two for each treehash's level, which its right nodes take in turn: one node may be on the
; authentication path while the next is built.

.scope back=right origin=v
; t = the address of the slot for the even leaf `node`. `origin` is the node that it is kept with.
.scope level_slots=u
left_leaf_slot:
        set origin, node
        set level_slots, retained
        jump left_leaf_test
left_leaf_up:
        shr origin, origin, 1
        add level_slots, level_slots, 2
left_leaf_test:
        set t, origin
        blt origin, retained, left_leaf_address
        and t, origin, 1
        beq t, 0, left_leaf_up
        shr t, origin, 1
        and t, t, 1
        add t, t, level_slots
left_leaf_address:                      ; slot `retained` / 2 is the first after the state
        shl t, t, 3
        add t, t, retain
        jump back
.end

; Puts the node of the even `leaf` into CURRENT. After IMPORT it was kept only if its treehash
; started here, which is three times the width of `origin` before the leaf.
.scope first_update=u
left_leaf:
        add node, leaves, leaf
        call back, left_leaf_slot
        load first_update, FIRST_UPDATE
        beq first_update, 0, left_leaf_kept
        blt origin, retained, make_leaf
.scope span=origin
        sub span, zero, leaf
        and span, span, leaf
        add first_update, first_update, span
        add span, span, span
        add first_update, first_update, span
        blt leaf, first_update, make_leaf
.end
left_leaf_kept:
        move n, ram t, ram CURRENT
        jump link
.end
.end
