; The on-chip signer, with BDS traversal.

no_key:      put fail, Fault.NoKey
key_changed: put fail, Fault.KeyChanged
not_ready:   put fail, Fault.NotReady
not_durable: put fail, Fault.NotDurable
exhausted:   put fail, Fault.Exhausted
locked:      put fail, Fault.Locked
bad_state:   put fail, Fault.BadState

load_key:
        call link2, setup
        load index, ARGS+LEAF
        blt leaves, index, bad_operand
        put key_drop, 0
        move 8, ram ARGS, ram KEY
        move 8, ram ARGS+IDENTIFIER, ram KEY+IDENTIFIER
        move 8, ram ARGS+SEED, ram KEY+SEED
        move 8, ram ARGS+PRF_KEY, ram KEY+PRF_KEY
        move 8, reg zero, ram ARGS+SEED
        move 8, reg zero, ram ARGS+PRF_KEY
        beq variant, 0, load_index
        move 8, sideload, ram KEY+SEED
        move 8, sideload, ram KEY+PRF_KEY
load_index:
        put key_load, index
        put end, 0

; BUILD, SIGN, EXPORT or IMPORT, with its number from KEY_BUILD in t. The operands must be the key's.
.scope request=s0 key_flags=s1
key_command:
        set request, t
        get key_flags, key_state
        and t, key_flags, KEY_LOADED
        beq t, 0, no_key
        and t, key_flags, KEY_LOCKED
        bne t, 0, locked
        set v, 0
same_key:
        load t, v|ARGS
        load u, v|KEY
        bne t, u, key_changed
        load t, v|ARGS+1
        load u, v|KEY+1
        bne t, u, key_changed
        add v, v, 2
        bne v, SEED, same_key
        set context, KEY
        call link2, setup
        get index, index
        shl t, height, 2                ; the retained nodes follow the records
        add t, t, height
        shl t, t, 3
        add retain, t, RECORDS
        get t, bds_k                    ; they are the right nodes numbered below `retained`
        blt t, height, key_retained
        set t, height
key_retained:
        set retained, 2
        shl retained, retained, t
        beq request, KEY_BUILD, build
        beq request, KEY_IMPORT, import
        and t, key_flags, KEY_READY
        beq t, 0, not_ready
        beq request, KEY_EXPORT, export

; Derives the randomizer, hashes the message, takes the index from the guard, and outputs the
; signature (RFC 8554, algorithm 3 and section 5.4.1; RFC 8391, algorithm 12).
sign:   bge index, leaves, exhausted
        blt key_flags, KEY_DURABLE, not_durable
        set leaf, index
        call link, enter_leaf
        put tag, RANDOMIZER
        bne xmss, 0, sign_xmss
        move n, ram KEY+SEED, cores CORE_RIGHT
        set t, RANDOMIZER_CHAIN
        shl t, t, 16
        put claim_chain, 0
        put go_seeded_chain, t|FROM_SEED
        put sync, ALL_CORES
        jump sign_message
sign_xmss:
        set v, DOMAIN_PRF
        call link, domain
        move n, ram KEY+PRF_KEY, stream
        set v, index
        call link, integer
        set v, PRF_BITS_N32
        beq n, 32, sign_randomizer
        set v, PRF_BITS_N24
sign_randomizer:
        call link, finish
.scope root_at=sibling index_high=left index_low=right
        set root_at, ROOT
        set index_high, 0
        set index_low, index
.end
sign_message:
        call link2, digest
        move n, ram SCRATCH, digest 0
        move n, ram KEY+SEED, cores CORE_RIGHT
        put key_take, 0
        put dispatch, SEED_TO_DIGIT
        move 1, reg index, output
        move n, ram RANDOMIZER, output
        call link, output_ends
        set t, RECORDS
sign_path:
        move n, ram t, output
        add t, t, RECORD
        bne t, retain, sign_path
        call link3, advance
ready:  put key_ready, 1
        put end, 0
.end

; Moves the traversal state, and `index`, on by one leaf: the BDS update. One level of the
; authentication path takes a new left node, and each level below it a new right node. A right node
; was either retained, or built ahead by that level's treehash.
advance:
        set leaf, index
        add index, index, 1
        move 1, reg index, ram STATE
        beq index, leaves, advance_done
        set record, RECORDS
        and t, leaf, 1
        bne t, 0, advance_parent
        call link, left_leaf
        jump advance_path
advance_parent:                         ; the lowest left ancestor, from its two children
        add node, leaves, leaf
        set width, leaves
        set level, 0
advance_ancestor:
        and t, node, 2
        beq t, 0, advance_join
        shr node, node, 1
        shr width, width, 1
        add level, level, 1
        add record, record, RECORD
        jump advance_ancestor
advance_join:
        add t, record, KEEP
        move n, ram t, ram CURRENT
        set sibling, record
        call link, climb
        add record, record, RECORD
.scope left_record=s0 ancestor=s2 distance=left urgency=right
advance_path:
        add t, record, KEEP
        move n, ram record, ram t
        set left_record, record
        set record, RECORDS             ; the levels below it take new right nodes
        add ancestor, leaves, index
        set distance, 3                 ; leaves to the start of the right node after that
        set urgency, MOST_URGENT
        jump advance_test
advance_lower:
        blt ancestor, retained, advance_retained
        add t, record, NEXT_NODE
        move n, ram t, ram record
        add u, index, distance
        bge u, leaves, advance_level
        add t, record, URGENCY
        move 1, reg urgency, ram t
        move 1, reg u, ram t|1
        jump advance_level
advance_retained:
        shl t, ancestor, 2
        add t, t, retain
        move n, ram t, ram record
advance_level:
        add record, record, RECORD
        shr ancestor, ancestor, 1
        add distance, distance, distance
        sub urgency, urgency, 1
advance_test:
        bne record, left_record, advance_lower
        move n, ram CURRENT, ram left_record
.end
.scope goal_level=s0 leaves_left=s1 treehashes=s2 urgency=left back=right
        get t, bds_k                    ; ceil((h - k) / 2) leaves for the treehashes
        bge t, height, advance_done
        sub treehashes, height, t
        add leaves_left, treehashes, 1
        shr leaves_left, leaves_left, 1
treehash:                               ; the most urgent, and of those the lowest
        set u, 0
        set v, 0
        set t, RECORDS+URGENCY
treehash_scan:
        load urgency, t
        bge u, urgency, treehash_skip
        set u, urgency
        set record, t
        set goal_level, v
treehash_skip:
        add t, t, RECORD
        add v, v, 1
        bne v, treehashes, treehash_scan
        beq u, 0, advance_done
        load leaf, record|1
        call link, make_leaf
        add leaf, leaf, 1
        move 1, reg leaf, ram record|1
        set sibling, RECORDS+STACKED
        beq goal_level, 0, treehash_built
        load t, record
        xor t, t, MOST_URGENT
        bne t, goal_level, treehash_node ; only before its first leaf is its lowest height its own
        call back, left_leaf_slot
        move n, ram CURRENT, ram t
treehash_node:
        beq level, goal_level, treehash_built
        and t, node, 1
        beq t, 0, treehash_stack
        call link, climb
        add sibling, sibling, RECORD
        jump treehash_node
treehash_built:
        sub sibling, sibling, STACKED-NEXT_NODE
        set level, MOST_URGENT          ; which makes the urgency 0
treehash_stack:
        xor t, level, MOST_URGENT
        move 1, reg t, ram record
        move n, ram CURRENT, ram sibling
        sub leaves_left, leaves_left, 1
        bne leaves_left, 0, treehash
advance_done:
        jump link3
.end

; One pass over the tree picks out the state for `index`, with every treehash finished.
.scope top_level=s0 on_node=s1 ancestor=s2 back=right
build:  put key_ready, 0
        move 1, reg zero, ram FIRST_UPDATE
        call link, state_end
build_clear:
        move 8, reg zero, ram t
        add t, t, SLOT
        bne t, u, build_clear
        move 1, reg index, ram STATE
        set leaf, 0
        set top_level, height
        set on_node, capture
        call link2, tree
        move n, ram CURRENT, ram ROOT
        put key_ready, 1
        jump output_current
capture:
        beq level, 0, capture_leaf
        shr ancestor, ancestor, 1       ; the ancestor of leaf `index` on this level
        add record, record, RECORD
capture_node:
        blt node, retained, capture_retained
capture_record:
        or t, ancestor, 1
        sub t, node, t
        add t, t, 1                     ; 0 and 1 for the ancestor and its sibling; 3 for the next right node
        blt t, 4, capture_near
        jump link
capture_near:
        beq t, 2, return
        add u, record, NEXT_NODE
        beq t, 3, capture_store
        add u, record, KEEP
        beq node, ancestor, capture_store
        set u, record
capture_store:
        move n, ram CURRENT, ram u
        jump link
capture_retained:
        beq node, 1, return
        and t, node, 1
        beq t, 0, capture_record
        sub t, node, 1
        shl t, t, 2
        add t, t, retain
        move n, ram CURRENT, ram t
        jump capture_record
; An even leaf is kept if it is the leftmost of a retained level's node, or of one of the next two
; right nodes on a lower level.
.scope span=t distance=u
capture_leaf:
        add ancestor, leaves, index
        set record, RECORDS
        and v, node, 1
        bne v, 0, capture_node
        sub span, zero, node
        and span, span, node            ; the leaves under the highest node whose leftmost this is
        get v, bds_k
        shr v, leaves, v
        bge span, v, capture_left_leaf
        sub distance, node, ancestor
        shr distance, distance, 2
        bge distance, span, capture_record
.end
capture_left_leaf:
        call back, left_leaf_slot
        move n, ram CURRENT, ram t
        jump capture_node
.end

; t = STATE; u = the address after the state.
state_end:
        set t, STATE
        shl u, retained, 2
        add u, u, retain
        jump link

; Computes the tag that authenticates a state: SCRATCH = hash(state, scheme, n, w, height, seed).
state_tag:
        put tag, SCRATCH
        call link, state_end
state_tag_slot:
        move 8, ram t, stream
        add t, t, SLOT
        bne t, u, state_tag_slot
        move 4, ram KEY, stream
        move n, ram KEY+SEED, stream
        sub v, u, STATE
        add v, v, 4
        shl v, v, 2
        add v, v, n
        shl v, v, 3
        call link, finish
        jump link2

export: call link2, state_tag
        call link, state_end
export_slot:
        move 8, ram t, output
        add t, t, SLOT
        bne t, u, export_slot
        move 8, ram SCRATCH, output
        put end, 0

.scope bytes=s0
; Reads a state and checks its tag. Then it updates the state to the guard's index, and checks that
; the authentication path of that leaf leads to the root.
import: put key_ready, 0
        call link, state_end
        sub v, u, STATE
        add v, v, SLOT                  ; the tag
        shl v, v, 2
        load u, ARGS+DATA_ADDR
        call link, fetch
        call link, state_end
import_slot:
        move 8, input, ram t
        add t, t, SLOT
        bne t, u, import_slot
        move 8, input, ram TAG
        call link2, state_tag
        set left, SCRATCH
        set right, TAG
        set bytes, 32
        call link, compare
        set left, ARGS+VALUE
        call link, compare_root
        load index, STATE
        add t, index, 1
        move 1, reg t, ram FIRST_UPDATE
import_replay:
        get t, index
        blt t, index, bad_state
        beq t, index, import_check
        call link3, advance
        jump import_replay
import_check:
        beq index, leaves, ready
        set leaf, index
        call link, make_leaf
        set sibling, RECORDS
import_climb:
        call link, climb
        add sibling, sibling, RECORD
        bne node, 1, import_climb
        set left, CURRENT
        call link, compare_root
        jump ready

; Fails unless the slots at `left` and `right` agree in `bytes` bytes. It takes as long either way.
compare_root:
        set right, ROOT
        set bytes, n
compare:
        await left
        set v, 0
compare_word:
        load t, left
        load u, right
        xor t, t, u
        or v, v, t
        add left, left, 1
        add right, right, 1
        sub bytes, bytes, 4
        bne bytes, 0, compare_word
        bne v, 0, bad_state
        jump link
.end
