; The commands that every build has.

.sha256
hash:   call link, data_length
        beq v, 0, bad_length
        and t, v, 63
        bne t, 0, bad_length
        shr left, v, 2
        load u, ARGS+DATA_ADDR
        call link, fetch
        beq variant, 0, hash_blocks
        move 8, ram ARGS+VALUE, cores CORE_STATE
        put resume, 0
hash_blocks:
        put tag, CURRENT
        move left, input, stream_end
        move 8, ram CURRENT, output
        put end, 0

.keccak
hash:   call link, data_length
        beq v, 0, bad_length
        set right, v
        set t, 136                      ; long division by the rate
        shl t, t, 20
hash_divide:
        blt v, t, hash_halve
        sub v, v, t
hash_halve:
        shr t, t, 1
        bge t, 136, hash_divide
        bne v, 0, bad_length
        beq variant, 0, hash_blocks
        load u, ARGS+RANDOMIZER_ADDR
        set v, 200
        call link, fetch
        set t, 50
        move t, input, cores CORE_IV
hash_blocks:
        load u, ARGS+DATA_ADDR
        set v, right
        call link, fetch
        shr t, right, 2
        move t, input, stream
        put tag, CURRENT
        set t, 6
hash_state:
        put claim_any, 0                ; every core is free, so this is the stream's
        put go_squeeze, 0
        beq t, 0, hash_last
        move 8, ram CURRENT, output
        sub t, t, 1
        jump hash_state
hash_last:
        move 1, ram CURRENT, output
        move 1, ram CURRENT+1, output
        put end, 0
.both

verify: call link2, setup
        load leaf, ARGS+LEAF
        call link, enter_leaf
        set top, ARGS+VALUE             ; where the digest is
        bne variant, 0, verify_chains
        load u, ARGS+RANDOMIZER_ADDR
        set v, n
        call link, fetch
        set sibling, top
        set top, SCRATCH
        load left, ARGS+MESSAGE_INDEX_HI
        load right, ARGS+MESSAGE_INDEX_LO
        move n, input, ram RANDOMIZER
        call link2, digest
verify_chains:
        load u, ARGS+OTS_ADDR
        set v, ots_bytes
        call link, fetch
        move n, ram top, digest 0
        put dispatch, DIGIT_TO_END
        call link, gather
        set v, height
        call link, times_n
        load u, ARGS+PATH_ADDR
        call link, fetch
        set sibling, SCRATCH
verify_climb:
        move n, input, ram SCRATCH
        call link, climb
        bne node, 1, verify_climb
output_current:
        move n, ram CURRENT, output
        put end, 0

chains: get t, features
        and t, t, HAS_SIGNER
        beq variant, 0, chains_setup
        beq t, 0, bad_command
chains_setup:
        call link2, setup
        load leaf, ARGS+LEAF
        call link, enter_leaf
        load top, ARGS+COUNT
        sub t, top, 1
        bge t, 265, bad_length
        set v, top
        call link, times_n
        beq variant, 0, chains_fetch
        move n, ram ARGS+SEED, cores CORE_RIGHT
        set v, 0
chains_fetch:
        shl t, top, 2
        add v, v, t
        load u, ARGS+DATA_ADDR
        call link, fetch
        shl left, ends, 13              ; descriptors from `left` to below `right` name no chain
        wide right, 0xfffd0000
        load t, ARGS+W
        set width, 1
        shl width, width, t
        shl ends, top, 3
        set record, 0
chains_next:
        move 1, input, ram SCRATCH
        load v, SCRATCH
        blt v, left, chains_steps
        bne xmss, 0, bad_operand
        blt v, right, bad_operand
chains_steps:
        and t, v, 0xff
        bge t, width, bad_operand
        and u, v, 0xff00
        put tag, record
        bne variant, 0, chains_seeded
        shl t, t, 8
        blt t, u, bad_operand
        put claim_chain, 0
        move n, input, core CORE_VALUE
        put go_chain, v
        jump chains_sent
chains_seeded:
        bne u, 0, bad_operand
        put claim_chain, 0
        put go_seeded_chain, v|0xff00
chains_sent:
        add record, record, 8
        bne record, ends, chains_next
        call link, output_ends
        put end, 0
