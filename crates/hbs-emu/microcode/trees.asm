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
tree:   call link, make_leaf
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
        jump tree
tree_done:
        jump link2
