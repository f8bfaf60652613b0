; Streams, leaves and joins: what the commands of both schemes are made of.

; Streams v as XMSS's domain prefix, or from `integer` as 32 bytes.
domain: bne n, 32, last_word
integer:
        move 4, reg zero, stream
        move 1, reg zero, stream
        move 1, reg zero, stream
        move 1, reg zero, stream
last_word:
        move 1, reg v, stream
        jump link

; Hashes the message under RANDOMIZER into SCRATCH. For XMSS, `sibling` is the root's address, and
; `left` and `right` are the halves of the index.
digest: put tag, SCRATCH
        bne xmss, 0, digest_xmss
        move 4, ram context|IDENTIFIER, stream
        move 1, reg leaf, stream
        put half, 0x8181
        move n, ram RANDOMIZER, stream
        add left, n, 22
digest_message:                         ; left: bytes so far
        call link, data_length
        set right, v
        beq v, 0, digest_tail
        load u, ARGS+DATA_ADDR
        call link, fetch
        shr t, right, 2
        beq t, 0, digest_tail
        move t, input, stream
digest_tail:
        set v, mark
        and t, right, 3
        beq t, 0, digest_pad
        move 1, input, ram TAG
        shl u, t, 3
        shr v, mark, u
        sub sibling, zero, 1
        shr sibling, sibling, u         ; the bytes beyond the message
        load u, TAG
        or u, u, sibling
        xor u, u, sibling
        or v, v, u
        bne xmss, 0, digest_pad
        blt t, 2, digest_pad
        move 1, reg v, stream           ; the shifted stream still holds the mark
        set v, 0
digest_pad:
.sha256
        move 1, reg v, stream
        add v, left, right
        shl v, v, 3
        move fill, reg zero, stream
.both
        move 1, reg v, stream_end
        jump link2
digest_xmss:
        set v, 2
        call link, domain
        move n, ram RANDOMIZER, stream
        move n, ram sibling, stream
        move 4, reg zero, stream
        set v, 76
        bne n, 32, digest_index
        move 1, reg zero, stream
        move 1, reg zero, stream
        set v, 128
digest_index:
        move 1, reg left, stream
        move 1, reg right, stream
        set left, v
        jump digest_message

; Checks `leaf`, waits for the cores, and tells them of it.
enter_leaf:
        bge leaf, leaves, bad_operand
        shl t, xmss, 3
        put sync, ALL_CORES
        move 1, reg leaf, cores t|CORE_ID+4     ; or for XMSS, CORE_ADDRESS+4
        jump link

; Computes the node of `leaf` from the seed, into CURRENT.
make_leaf:
        shl t, xmss, 3
        put sync, ALL_CORES
        move 1, reg leaf, cores t|CORE_ID+4
        move n, ram context|SEED, cores CORE_RIGHT
        put dispatch, SEED_TO_END
        beq xmss, 0, gather
        put sync, DISPATCHER            ; a join would overwrite a core's copy of the seed
; Turns the ends of the chains, as they arrive, into the node of `leaf`.
gather: add node, leaves, leaf
        set width, leaves
        set level, 0
        bne xmss, 0, l_tree
        get t, features
        bge t, HAS_SPARE_CORE, gather_lms
        put sync, ALL_CORES             ; the stream's core runs chains too
gather_lms:
        put tag, CURRENT
        move 4, ram context|IDENTIFIER, stream
        move 1, reg leaf, stream
        put half, 0x8080
        set t, 0
.sha256
        add v, ots_bytes, 22
        shl v, v, 3
.both
gather_end:
        move n, ram t, stream
        add t, t, 8
        bne t, ends, gather_end
.sha256
        move 1, reg mark, stream
        move fill, reg zero, stream
        move 1, reg v, stream_end
        add v, n, 22
        shl v, v, 3
.keccak
        move 1, reg mark, stream_end
.both
        set left, CURRENT
; Hashes the one-time public key at `left` into its leaf.
lms_leaf:
        move 4, ram context|IDENTIFIER, stream
        move 1, reg node, stream
        put half, 0x8282
        move n, ram left, stream
; Pads a stream that ends on a word. For SHA-256, v is its length in bits.
finish:
.sha256
        move 1, reg mark, stream
        move fill, reg zero, stream
        move 1, reg v, stream_end
.keccak
        move 1, reg mark, stream_end
.both
        jump link

; Each join replaces its left input, so an odd node is already in place for the next level.
l_tree: set u, 8                        ; the distance between a join's inputs
        set v, 0                        ; their height
l_level:
        set left, 0
        set t, 0
        add right, left, u
l_join: await left
        await right
        put claim_any, 0
        move n, ram left, core CORE_VALUE
        move n, ram right, core CORE_RIGHT
        move 1, reg t, core CORE_ADDRESS+6
        put tag, left
        put go_l_join, v
        add t, t, 1
        add left, right, u
        add right, left, u
        blt right, ends, l_join
        add u, u, u
        add v, v, 1
        blt u, ends, l_level
        jump link

; Joins CURRENT with the node at `sibling`, and moves `node`, `width` and `level` up to the parent.
climb:  set left, CURRENT
        set right, sibling
        and t, node, 1
        beq t, 0, climb_up
        set left, sibling
        set right, CURRENT
climb_up:
        shr node, node, 1
        shr width, width, 1
        set v, level
        add level, level, 1
        put tag, CURRENT
        bne xmss, 0, climb_xmss
        move 4, ram context|IDENTIFIER, stream
        move 1, reg node, stream
        put half, 0x8383
        move n, ram left, stream
        move n, ram right, stream
.sha256
        set v, node_bits
.both
        jump finish
climb_xmss:
        xor t, node, width
        await zero
        put claim_any, 0
        move n, ram left, core CORE_VALUE
        move n, ram right, core CORE_RIGHT
        move 1, reg t, core CORE_ADDRESS+6
        put go_tree_join, v
        jump link

; Outputs the values of the slots below `ends`.
output_ends:
        set t, 0
output_end:
        move n, ram t, output
        add t, t, 8
        bne t, ends, output_end
        jump link
