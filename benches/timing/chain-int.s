; chain.cl for `uint` on Evergreen, as the plain chain that llc rewrites: 8 multiply-adds a round.
; Each step waits for the one before, so it takes a group to multiply and a group to add.
.kernel chain
.stack_size 1
        ALU {
            MOV            R2.x, R0.x
         || MOV            R1.w, CB0[2].z          ; the rounds
            LSHR           R1.x, CB0[2].y, 2
        }
        LOOP_START_DX10 done
round:  ALU_BREAK {
            MULLO_INT      R4.x, R3.x, R2.x
            ADD_INT        R2.x, R4.x, R3.x
         || ADD_INT        R1.w, R1.w, -1
            MULLO_INT      R4.x, R2.x, R3.x
            ADD_INT        R3.x, R4.x, R2.x
            MULLO_INT      R4.x, R3.x, R2.x
            ADD_INT        R2.x, R4.x, R3.x
            MULLO_INT      R4.x, R2.x, R3.x
            ADD_INT        R3.x, R4.x, R2.x
            MULLO_INT      R4.x, R3.x, R2.x
            ADD_INT        R2.x, R4.x, R3.x
            MULLO_INT      R4.x, R2.x, R3.x
            ADD_INT        R3.x, R4.x, R2.x
            MULLO_INT      R4.x, R3.x, R2.x
            ADD_INT        R2.x, R4.x, R3.x
            MULLO_INT      R4.x, R2.x, R3.x
            ADD_INT        R3.x, R4.x, R2.x
         || PRED_SETNE_INT _.y, R1.w, 0 update_exec
        }
        LOOP_END round
done:   MEM_RAT_CACHELESS STORE_RAW R3.x, R1
        END
