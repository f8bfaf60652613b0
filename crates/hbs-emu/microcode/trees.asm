; Leaves and trees from a seed. A verify-only build's memory ends before this file.

seed_command:
        beq t, 4, leaves_command
        beq t, 5, subtree
        beq t, 6, load_key
        sub t, t, 7
        bge t, 4, bad_command
        jump key_command

leaves_command:
        call link2, setup
        load top, ARGS+COUNT
        sub t, top, 1
        set u, 65535
        bge t, u, bad_length
        shl v, top, 2
        load u, ARGS+DATA_ADDR
        call link, fetch
leaves_next:
        move 1, input, ram SCRATCH
        load leaf, SCRATCH
        bge leaf, leaves, bad_operand
        call link, make_leaf
        move n, ram CURRENT, output
        sub top, top, 1
        bne top, 0, leaves_next
        put end, 0

subtree:
        call link2, setup
        load top, ARGS+COUNT
        blt height, top, bad_length
        load index, ARGS+FLOOR
        blt top, index, bad_length
        load leaf, ARGS+LEAF
        bge leaf, leaves, bad_operand
        shr t, leaf, top
        shl t, t, top
        bne t, leaf, bad_operand
        set hook, report
        call link2, tree
        put end, 0
report: blt level, index, return
        move n, ram CURRENT, output
        jump link

; Builds the subtree of height `top` that starts at `leaf`, and calls `hook` with each node.
tree:
.keccak
        set variant, 0                  ; if cores make whole LMS keys, the leaf after the last
        get t, features
        blt t, HAS_SPARE_CORE, tree_leaf
        bne xmss, 0, tree_leaf
        move n, ram context|SEED, cores CORE_RIGHT
        set ahead, leaf
        set variant, 1
        shl variant, variant, top
        add variant, variant, leaf
tree_leaf:
        bne variant, 0, tree_ahead
.sha256
tree_leaf:
.both
        call link, make_leaf
tree_up:
        set sibling, PENDING
tree_node:
        call link, hook
        beq level, top, tree_done
        and t, node, 1
        beq t, 0, tree_left
        call link, climb
        add sibling, sibling, 8
        jump tree_node
tree_left:
        add leaf, leaf, 1
        move n, ram CURRENT, ram sibling
        jump tree_leaf
tree_done:
        jump link2

.keccak
tree_ahead:
        beq ahead, variant, tree_key
        sub t, ahead, leaf
        beq t, 64, tree_key
        and t, ahead, 63
        shl t, t, 3
        put tag, t|KEY_RING
        load t, context|W
        set v, 1
        shl v, v, t
        sub v, v, 1
        sub u, ends, 8
        shl u, u, 13
        or v, v, u                      ; the last chain and its last step
        put claim_chain, 0
        move 1, reg ahead, core CORE_ID+4
        put go_leaf, v|0xff00
        add ahead, ahead, 1
        jump tree_ahead
tree_key:
        and left, leaf, 63
        shl left, left, 3
        or left, left, KEY_RING
        add node, leaves, leaf
        set width, leaves
        set level, 0
        put tag, CURRENT
        call link, lms_leaf
        jump tree_up
.both
