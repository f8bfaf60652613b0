; Leaves and trees from a seed. A verify-only build's memory ends before this file.

; The commands on a loaded key, counted from the first.
.equ KEY_BUILD 0
.equ KEY_EXPORT Opcode.Export-Opcode.Build
.equ KEY_IMPORT Opcode.Import-Opcode.Build

.scope opcode=t
seed_command:
        beq opcode, Opcode.Leaves, leaves_command
        beq opcode, Opcode.Subtree, subtree
        beq opcode, Opcode.LoadKey, load_key
        sub opcode, opcode, Opcode.Build
        bge opcode, KEY_IMPORT+1, bad_command
        jump key_command
.end

.scope remaining=s0
leaves_command:
        call link2, setup
        load remaining, ARGS+COUNT
        sub t, remaining, 1
        set u, MOST_LEAVES
        bge t, u, bad_length
        shl v, remaining, 2
        load u, ARGS+DATA_ADDR
        call link, fetch
leaves_next:
        move 1, input, ram SCRATCH
        load leaf, SCRATCH
        bge leaf, leaves, bad_operand
        call link, make_leaf
        move n, ram CURRENT, output
        sub remaining, remaining, 1
        bne remaining, 0, leaves_next
        put end, 0
.end

.scope top_level=s0 on_node=s1 floor=index
subtree:
        call link2, setup
        load top_level, ARGS+COUNT
        blt height, top_level, bad_length
        load floor, ARGS+FLOOR
        blt top_level, floor, bad_length
        load leaf, ARGS+LEAF
        bge leaf, leaves, bad_operand
        shr t, leaf, top_level
        shl t, t, top_level
        bne t, leaf, bad_operand
        set on_node, report
        call link2, tree
        put end, 0
report: blt level, floor, return
        move n, ram CURRENT, output
        jump link
.end

; Builds the subtree of height `top_level` that starts at `leaf`, and calls `on_node` with each node
; in CURRENT. This is treeHash of RFC 8391, algorithm 9, with PENDING as its stack.
;
; Where the build allows it, the cores work on later leaves meanwhile. `end_leaf` is 0 if they do not.
.scope top_level=s0 on_node=s1 end_leaf=variant bank=link3
tree:   set end_leaf, 0
        get t, features
        blt t, HAS_SPARE_CORE, tree_leaf
.keccak
        bne xmss, 0, tree_leaf
        set ahead, leaf
.sha256
        set u, BANK_WORDS
        blt u, ends, tree_leaf
        beq xmss, 0, tree_overlaps
        blt t, HAS_LANES, tree_leaf     ; a join would overwrite a whole core's copy of the seed
tree_overlaps:
.both
        move n, ram context|SEED, cores CORE_RIGHT
.sha256
        set bank, FIRST_BANK
        put leaf, leaf
        put dispatch, bank|SEED_TO_END
.both
        set end_leaf, 1
        shl end_leaf, end_leaf, top_level
        add end_leaf, end_leaf, leaf
        jump tree_ahead
tree_left:
        add leaf, leaf, 1
        move n, ram CURRENT, ram sibling
        bne end_leaf, 0, tree_ahead
tree_leaf:
        call link, make_leaf
tree_up:
        set sibling, PENDING
tree_node:
        call link, on_node
        beq level, top_level, tree_done
        and t, node, 1
        beq t, 0, tree_left
        call link, climb
        add sibling, sibling, SLOT
        jump tree_node
tree_done:
        jump link2

.sha256
; The chains of `leaf` end in `bank`. Once all are handed out, the next leaf's go to the other bank,
; and run while these are gathered.
.scope first_end=sibling
tree_ahead:
        set first_end, bank
        xor bank, bank, FIRST_BANK+SECOND_BANK
        add t, leaf, 1
        put sync, DISPATCHER
        beq t, end_leaf, tree_gather
        put leaf, t
        put dispatch, bank|SEED_TO_END
tree_gather:
        add node, leaves, leaf
        set width, leaves
        set level, 0
        add ends, ends, first_end
        bne xmss, 0, tree_gather_xmss
        set t, first_end
        call link, gather_from
tree_gathered:
        sub ends, ends, first_end
        jump tree_up
tree_gather_xmss:
        move 1, reg leaf, cores CORE_ADDRESS+LEAF_WORD
        call link, l_tree_from
        move n, ram first_end, ram CURRENT
        jump tree_gathered
.end

.keccak
; Hands leaves to free cores, until the ring is full or none is left. Then it hashes the key of `leaf`.
tree_ahead:
        beq ahead, end_leaf, tree_key
        sub t, ahead, leaf
        beq t, KEY_RING_LEAVES, tree_key
        and t, ahead, KEY_RING_LEAVES-1
        shl t, t, 3
        put tag, t|KEY_RING
        load t, context|W
        set v, 1
        shl v, v, t
        sub v, v, 1
        sub u, ends, SLOT
        shl u, u, 13
        or v, v, u                      ; the last chain and its last step
        put claim_chain, 0
        move 1, reg ahead, core CORE_ID+LEAF_WORD
        put go_leaf, v|FROM_SEED
        add ahead, ahead, 1
        jump tree_ahead
tree_key:
        and left, leaf, KEY_RING_LEAVES-1
        shl left, left, 3
        or left, left, KEY_RING
        add node, leaves, leaf
        set width, leaves
        set level, 0
        put tag, CURRENT
        call link, lms_leaf
        jump tree_up
.both
.end
